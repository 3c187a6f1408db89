package secret

import (
	"os"
	"regexp"
	"strings"
)

// The pieces of a shell's command line.
const (
	quotedPattern   = `'[^']*'|"(?:[^"\\]|\\.)*"|\\.`
	operatorPattern = `[;&|\n]+`
)

var (
	quotedPart  = regexp.MustCompile(`(?s)` + quotedPattern)
	shellToken  = regexp.MustCompile(`(?s)(?:` + quotedPattern + `|[^\s;&|])+|` + operatorPattern)
	operator    = regexp.MustCompile(`^` + operatorPattern + `$`)
	assignment  = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	optionName  = regexp.MustCompile(`^--[a-z][a-z-]*$`)
	programName = regexp.MustCompile(`^[a-z]+$`)
	innerWord   = regexp.MustCompile(`[^\s'"(),;]+`)
	// plainToken starts no substitution, comment or open quote, so the next token is a word of its own.
	plainToken = regexp.MustCompile(`(?s)^(?:` + quotedPattern + "|[^'\"`({#])*$")
)

// Program returns the program that a shell command runs first, or "" if that cannot be told.
func Program(command string) string {
	for _, token := range shellToken.FindAllString(command, -1) {
		if !plainToken.MatchString(token) {
			break
		}
		if assignment.MatchString(token) || operator.MatchString(token) {
			continue
		}
		if program := unquote(token); !strings.ContainsAny(program, "=?") {
			return program
		}
		break
	}
	return ""
}

// OfCommand returns the words of a shell command, the values of the variables that they name, and the logins of the
// proxies that it inherits. It leaves out programs, the names of long options, and harmless values.
func OfCommand(command string) []string {
	secrets := ofProxies()
	program, startsCommand := Program(command), false
	for _, token := range shellToken.FindAllString(command, -1) {
		word := unquote(token)
		isProgram := word == program || (startsCommand && programName.MatchString(token))
		startsCommand = operator.MatchString(token)
		if isProgram {
			continue
		}
		secrets = append(secrets, ofWord(word)...)
		// A word may be a header, or a command for another shell.
		for _, part := range innerWord.FindAllString(word, -1) {
			secrets = append(secrets, ofWord(part)...)
		}
		os.Expand(word, func(name string) string {
			secrets = append(secrets, OfValue(os.Getenv(name))...)
			return ""
		})
	}
	return secrets
}

func ofProxies() (secrets []string) {
	for _, name := range []string{"http_proxy", "https_proxy", "all_proxy"} {
		for _, value := range []string{os.Getenv(name), os.Getenv(strings.ToUpper(name))} {
			if !strings.Contains(value, "://") {
				value = "http://" + value
			}
			secrets = append(secrets, OfTyped(value)...)
		}
	}
	return secrets
}

func ofWord(word string) []string {
	name, value, isPair := strings.Cut(word, "=")
	switch {
	case optionName.MatchString(word):
		return nil
	case isPair && strings.Trim(value, "=") != "" && (optionName.MatchString(name) || assignment.MatchString(word)):
		return ofWord(value)
	case len(word) > 2 && word[0] == '-' && !IsHarmless(word):
		return append(OfValue(word[2:]), OfValue(value)...) // as in -pVALUE and -Dname=VALUE
	case strings.Contains(word, "://"):
		return OfValue(word)
	}
	_, password, _ := strings.Cut(word, ":")
	return append(OfValue(word), OfValue(password)...)
}

// unquote gives a word as the program gets it.
func unquote(token string) string {
	return quotedPart.ReplaceAllStringFunc(token, func(part string) string {
		switch part[0] {
		case '\\':
			if os.PathSeparator == '\\' {
				return part
			}
			return part[1:]
		case '"':
			return escapedInQuotes.Replace(unquoted(part))
		}
		return unquoted(part)
	})
}

var escapedInQuotes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`")
