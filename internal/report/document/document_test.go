package document

import (
	"errors"
	"html/template"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sample() Document {
	table := Block{Place: Overview, Noun: "row", Most: 2}
	table.Columns = append(Figures("name", "count"), Column{Kind: Status})
	table.Rows = []Row{{Cells: []string{"é", "1,200", "worse"}, Tone: Bad, Facts: Facts{{Label: "why", Text: "slow"}}}}
	table.AddRow("", "longer", "7")
	table.AddRow("", "third", "0")
	card := Card{Title: "gap", Blocks: []Block{{Lines: []string{"2 bots"}}, {Only: Page, Lines: []string{"wide"}}}}
	return Document{Command: "load", Outcome: "failed", Caveat: "cut short", Blocks: []Block{
		{Place: Conclusion, Facts: Facts{Held(false, "tps")}},
		{Title: "Empty", Columns: Figures("nothing")},
		table,
		{Noun: "incident", Cards: []Card{card}},
		{Only: Markdown | Page, Title: "Settings", Folded: true, Lines: []string{"bots 2"}},
	}}
}

func TestATerminalGetsTheConclusionLast(t *testing.T) {
	assert.Equal(t, `gap
  2 bots

name    count
é       1,200  worse
          why       slow
longer      7
and 1 more row; --json or --out has them all

FAILED    tps
`, sample().Text())
}

func TestMarkdownKeepsTheOrderOfTheBlocks(t *testing.T) {
	assert.Equal(t, `### trainbot load: failed (cut short)

- **FAILED** tps

| name | count |  |
|---|--:|---|
| é | 1,200 | **worse** |
| longer | 7 |  |
| third | 0 |  |

#### row 1

    é  1,200  worse
      why       slow

#### incident 1

    gap
      2 bots

<details><summary>Settings</summary>

bots 2

</details>
`, string(sample().Markdown()))
}

func TestThePageHasAllButTheEmptyBlocks(t *testing.T) {
	page, err := sample().HTML()
	require.NoError(t, err)
	const inOrder = `(?s)<dt class="bad">FAILED.*"status bad">worse<dl>.*third.*1\. gap.*wide.*<details>`
	assert.Regexp(t, inOrder, string(page))
	assert.NotContains(t, string(page), "Empty")
}

func TestEveryPlaceForTextEscapesIt(t *testing.T) {
	const foreign = "<b>\x1b\n# x"
	facts, texts := Facts{{Label: foreign, Text: foreign}}, []string{foreign}
	b := Block{Title: foreign, Folded: true, Facts: facts, Lines: texts, Code: texts}
	b.Links = []Link{{foreign, foreign, foreign}}
	b.Columns, b.Rows = Figures(foreign), []Row{{Cells: texts, Facts: facts}}
	d := Document{Reason: foreign, Blocks: []Block{b, {Cards: []Card{{Title: foreign, Blocks: []Block{b}}}}}}
	page, err := d.HTML()
	require.NoError(t, err)
	assert.NotContains(t, string(page), "<b>\\x1b")
	for _, form := range []string{d.Text(), string(d.Markdown()), string(page)} {
		assert.NotRegexp(t, "\x1b|\n *# x", form)
	}
	assert.NotRegexp(t, `(?m)^\S.*<b>`, string(d.Markdown()), "only indented code may hold a tag")
}

func TestMarkdownCutsAListOnlyIfAnotherFileHasIt(t *testing.T) {
	d := Document{Blocks: []Block{{Facts: make(Facts, mostRows+3)}}}
	assert.Equal(t, mostRows+3, strings.Count(string(d.Markdown()), "\n- "))
	d.Whole = "all.json"
	assert.Equal(t, mostRows, strings.Count(string(d.Markdown()), "\n- "))
	assert.Contains(t, string(d.Markdown()), "all.json has 3 more.")
}

func TestOnlyThePageDraws(t *testing.T) {
	drawn, failure := 0, errors.New("no ink")
	d := Document{Blocks: []Block{{Draw: func() (template.HTML, error) {
		drawn++
		return "", failure
	}}}}
	d.Text()
	d.Markdown()
	assert.Zero(t, drawn)
	_, err := d.HTML()
	assert.ErrorIs(t, err, failure)
}

func TestALinkReachesAFileOfAnyName(t *testing.T) {
	page, err := Document{Blocks: []Block{{Links: []Link{{File: "a#1 50%?.html", Fragment: "at=3:x/y"}}}}}.HTML()
	require.NoError(t, err)
	assert.Contains(t, string(page), `href="./a%231%2050%25%3F.html#at=3:x/y"`)
}
