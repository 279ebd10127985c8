package variantfacts

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	jsoniter "github.com/json-iterator/go"
)

// writeYAML writes a struct as YAML in one pass over its JSON. The YAML library builds two trees
// first, which for 5,000 nodes take longer than reading them, and several times the memory.
func writeYAML(w io.Writer, data any) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	y := yamlWriter{bufio.NewWriter(w), jsoniter.ParseBytes(jsoniter.ConfigDefault, encoded)}
	y.value("", "")
	return y.out.Flush()
}

type yamlWriter struct {
	// out keeps its first error for Flush.
	out  *bufio.Writer
	iter *jsoniter.Iterator
}

func (y yamlWriter) write(texts ...string) {
	for _, text := range texts {
		_, _ = y.out.WriteString(text)
	}
}

// value writes the next value. A map's or list's first entry follows lead, and the others indent.
func (y yamlWriter) value(lead, indent string) {
	scalar, deeper := "", indent+"  "
	below := "\n" + deeper
	switch y.iter.WhatIsNext() {
	case jsoniter.ObjectValue:
		scalar = "{}"
		y.iter.ReadMapCB(func(_ *jsoniter.Iterator, key string) bool {
			y.write(lead, yamlString(key), ":")
			y.value(below, deeper)
			scalar, lead = "", indent
			return true
		})
	case jsoniter.ArrayValue:
		scalar = "[]"
		y.iter.ReadArrayCB(func(*jsoniter.Iterator) bool {
			y.write(lead, "-")
			y.value(" ", deeper)
			scalar, lead = "", indent
			return true
		})
	case jsoniter.StringValue:
		scalar = yamlString(y.iter.ReadString())
	default:
		scalar = string(y.iter.SkipAndReturnBytes())
	}
	if scalar != "" {
		y.write(" ", scalar, "\n")
	}
}

var yamlWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// yamlString quotes all but names, which no YAML version reads as anything else.
func yamlString(text string) string {
	isLetter := func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
	isOdd := func(r rune) bool { return !isLetter(r) && (r < '-' || r > '9') && r != '_' }
	if text == "" || !isLetter(rune(text[0])) || strings.ContainsFunc(text, isOdd) ||
		slices.ContainsFunc(yamlWords, func(word string) bool { return strings.EqualFold(word, text) }) {
		return strconv.QuoteToASCII(text)
	}
	return text
}
