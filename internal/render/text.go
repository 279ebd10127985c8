package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/releaseproof/releaseproof/pkg/report"
)

const (
	width         = 100
	maxTextValue  = 240
	maxTextLine   = 2000
	maxTextGroups = 100
	// A table's last column wraps, and gets at least this many columns.
	minLastColumn = 30
)

var colors = map[string]string{"pass": "32", "warn": "33", "BLOCKED": "1;35", "FAIL": "1;31", "PASS": "1;32", "not-run": "2"}

type textWriter struct {
	*bytes.Buffer
	color bool
}

func writeText(out *bytes.Buffer, p Page, color bool) {
	w := textWriter{out, color}
	if verdict := strings.ToUpper(string(p.Verdict)); verdict != "" {
		w.hang(w.paint(verdict)+"  ", len(verdict)+2, p.Title)
	} else {
		w.hang("", 0, p.Title)
	}
	w.facts(2, p.Facts)
	if len(p.Checks) > 0 {
		checks := Table{}
		for _, c := range p.Checks {
			checks.Rows = append(checks.Rows, []string{Label(c.Result), c.ID, c.Message})
		}
		w.table(checks)
	}
	w.tables(p.Tables)
	for i, g := range p.Groups {
		if i == maxTextGroups {
			fmt.Fprintf(w, "\n%s, none more severe; -o json and -o html show all\n", report.Count(len(p.Groups)-i, "more finding"))
			break
		}
		w.group(g)
	}
	w.tables(p.Details)
	if len(p.Limits) > 0 {
		w.WriteString("\nLimits\n")
	}
	for _, limit := range p.Limits {
		w.hang("  - ", 4, limit)
	}
	if p.Next != "" {
		w.WriteString("\n")
		w.hang("Next: ", 6, p.Next)
	}
}

func (w textWriter) paint(text string) string {
	if code := colors[text]; w.color && code != "" {
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	return text
}

func (w textWriter) group(g Group) {
	w.WriteString("\n")
	label := Label(g.Result)
	w.hang(w.paint(label)+"  ", len(label)+2, Join("  ", g.subjectLine(3), "("+Join(", ", g.Check, string(g.Severity))+")"))
	w.hang("  ", 4, Join(" ", g.Path, g.Message))
	w.facts(4, g.facts(maxTextValue))
}

func (w textWriter) facts(indent int, facts []Fact) {
	labels := 0
	for _, f := range facts {
		labels = max(labels, length(f.Label))
	}
	for _, f := range facts {
		lead := strings.Repeat(" ", indent) + pad(f.Label, labels) + "  "
		if f.Label == "run" {
			w.command(lead, f.Value)
		} else {
			w.hang(lead, length(lead), f.Value)
		}
	}
}

func (w textWriter) tables(tables []Table) {
	for _, t := range tables {
		if !t.Extra {
			w.table(t)
		}
	}
}

func (w textWriter) table(t Table) {
	w.WriteString("\n")
	if t.Title != "" {
		w.hang("", 0, t.Title)
	}
	rows := t.Rows
	if len(t.Header) > 0 {
		rows = append([][]string{t.Header}, rows...)
	}
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], length(row[i]))
		}
	}
	indent := 2
	for _, n := range widths {
		indent += n + 2
	}
	for _, row := range rows {
		lead, last := "  ", row[len(row)-1]
		for i, n := range widths {
			lead += w.paint(row[i]) + strings.Repeat(" ", n-length(row[i])+2)
		}
		longest := slices.MaxFunc(strings.Split(last, " "), func(a, b string) int { return length(a) - length(b) })
		switch {
		case indent > width:
			w.hang("  ", 4, Join("  ", row[:len(widths)]...))
			w.hang("      ", 6, last)
		case indent+length(last) > width && (indent > width-minLastColumn || indent+length(longest) > width):
			w.WriteString(strings.TrimRight(lead, " ") + "\n")
			w.hang("      ", 6, last)
		default:
			w.hangFrom(lead, indent, indent, last)
		}
	}
}

// hang writes text after lead, and wraps it under an indent. lead is no wider than the indent.
func (w textWriter) hang(lead string, indent int, text string) {
	w.hangFrom(lead, indent, indent, text)
}

func (w textWriter) hangFrom(lead string, leadWidth, indent int, text string) {
	rest, room := []rune(cut(text, maxTextLine)), width-leadWidth
	for len(rest) > room {
		end := breakPoint(rest, room)
		w.WriteString(lead + strings.TrimRight(string(rest[:end]), " ") + "\n")
		lead, room, rest = strings.Repeat(" ", indent), width-indent, []rune(strings.TrimLeft(string(rest[end:]), " "))
	}
	w.WriteString(strings.TrimRight(lead+string(rest), " ") + "\n")
}

// breakPoint prefers a space, and then a boundary inside a long path, list or reference.
func breakPoint(text []rune, room int) int {
	for _, boundaries := range []string{" ", "@", ",", ".[/"} {
		for i := room; i > 0; i-- {
			if strings.ContainsRune(boundaries, text[i]) {
				return i
			}
		}
	}
	return max(room, 1)
}

// command wraps a shell command so that it can still be pasted: outside quotes, with a backslash.
func (w textWriter) command(lead, text string) {
	rest, room := []rune(text), width-length(lead)-2
	for len(rest) > room+2 {
		space, bare, quoted := 0, 0, false
		for i, r := range rest {
			if i > room && bare > 0 {
				break
			}
			if !quoted && i > 0 && rest[i-1] != '\\' {
				if bare = i; r == ' ' {
					space = i
				}
			}
			if r == '\'' && (quoted || i == 0 || rest[i-1] != '\\') {
				quoted = !quoted
			}
		}
		if space > 0 {
			w.WriteString(lead + string(rest[:space]) + " \\\n")
			lead, rest = strings.Repeat(" ", 8), rest[space+1:]
		} else if bare > 0 {
			// Inside a word, an indent would split it in two.
			w.WriteString(lead + string(rest[:bare]) + "\\\n")
			lead, rest = "", rest[bare:]
		} else {
			break
		}
		room = width - len(lead) - 2
	}
	w.WriteString(lead + string(rest) + "\n")
}

func length(text string) int { return utf8.RuneCountInString(text) }

func pad(text string, n int) string { return text + strings.Repeat(" ", n-length(text)) }
