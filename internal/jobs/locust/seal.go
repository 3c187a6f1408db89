package locust

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"os"
	"strings"

	"example.com/trainbot/internal/base/secret"
)

// KeyVariable is the environment variable that holds the Key.
const KeyVariable = "TRAINBOT_JOB_KEY"

const (
	// A sealed text is this prefix, and then in base64 the salt, the nonce and the ciphertext.
	sealedPrefix = "sealed1:"
	saltBytes    = 16
	// Anyone can fetch a sealed job and try keys on it, and a key may be a mere password.
	keyRounds   = 600_000
	aes256Bytes = 32
)

var (
	errNoKey     = errors.New("the master's job is sealed; give this worker the master's " + KeyVariable)
	errWrongKey  = errors.New("this worker's " + KeyVariable + " is not the master's, or the job is damaged")
	errNotSealed = errors.New("this worker takes only sealed jobs; give the master this worker's " + KeyVariable)
)

// Key is the secret that a master and its workers share. The empty Key seals nothing.
type Key string

// KeyFromEnvironment reads KeyVariable, without the line break that a secret from a file often has.
func KeyFromEnvironment() Key {
	key := strings.TrimSpace(os.Getenv(KeyVariable))
	secret.Add(key)
	return Key(key)
}

// Seal returns content as it crosses Locust's wire.
func (k Key) Seal(content []byte) (string, error) {
	if k == "" {
		return string(content), nil
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // it never fails
	aead, err := k.cipher(salt)
	if err != nil {
		return "", err
	}
	return sealedPrefix + base64.StdEncoding.EncodeToString(aead.Seal(salt, nil, content, nil)), nil
}

// Open undoes Seal. With a key it refuses what is not sealed, or any master could aim a worker's own credentials at
// a host of its choice.
func (k Key) Open(text string) ([]byte, error) {
	encoded, isSealed := strings.CutPrefix(text, sealedPrefix)
	switch {
	case k == "" && isSealed:
		return nil, errNoKey
	case k == "":
		return []byte(text), nil
	case !isSealed:
		return nil, errNotSealed
	}
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(sealed) < saltBytes {
		return nil, errWrongKey
	}
	aead, err := k.cipher(sealed[:saltBytes])
	if err != nil {
		return nil, err
	}
	content, err := aead.Open(nil, nil, sealed[saltBytes:], nil)
	if err != nil {
		return nil, errWrongKey
	}
	return content, nil
}

func (k Key) cipher(salt []byte) (cipher.AEAD, error) {
	derived, err := pbkdf2.Key(sha256.New, string(k), salt, keyRounds, aes256Bytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
