package drift

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/releaseproof/releaseproof/internal/manifest"
)

// ParsePath reads what Path.String wrote.
func ParsePath(text string) Path {
	var path Path
	for text = strings.TrimPrefix(text, "."); text != ""; text = strings.TrimPrefix(text, ".") {
		inside, bracketed := strings.CutPrefix(text, "[")
		if quoted, err := strconv.QuotedPrefix(inside); bracketed && err == nil {
			name, _ := strconv.Unquote(quoted)
			path, text = append(path, Step{Field: name}), strings.TrimPrefix(inside[len(quoted):], "]")
		} else if bracketed {
			inside, text, _ = strings.Cut(inside, "]")
			path = append(path, itemStep(inside))
		} else {
			end := strings.IndexAny(text+".", ".[")
			path, text = append(path, Step{Field: text[:end]}), text[end:]
		}
	}
	return path
}

func itemStep(inside string) Step {
	step := Step{IsItem: true}
	if index, err := strconv.Atoi(inside); err == nil {
		step.Index = index
		return step
	}
	for pair := range strings.SplitSeq(inside, ",") {
		name, value, _ := strings.Cut(pair, "=")
		step.Keys = append(step.Keys, Key{name, value})
	}
	return step
}

// UnderPointer reports whether the path is at or below a JSON pointer. Any index stands for any item.
func (p Path) UnderPointer(pointer string) bool {
	parts := strings.Split(pointer, "/")[1:]
	if len(parts) > len(p) {
		return false
	}
	for i, part := range parts {
		if !p[i].IsItem && p[i].Field != strings.NewReplacer("~1", "/", "~0", "~").Replace(part) {
			return false
		}
	}
	return true
}

// In returns the value at the path, or nil.
func (p Path) In(value any) any {
	for _, step := range p {
		if !step.IsItem {
			value = manifest.AsObject(value)[step.Field]
			continue
		}
		items, _ := value.([]any)
		value = nil
		for i, item := range items {
			if step.picks(i, manifest.AsObject(item)) {
				value = item
			}
		}
	}
	return value
}

// picks goes by an item's first key, since a request may leave the others to their defaults.
func (s Step) picks(index int, item manifest.Object) bool {
	if len(s.Keys) == 0 {
		return index == s.Index
	}
	return fmt.Sprint(item[s.Keys[0].Name]) == s.Keys[0].Value
}
