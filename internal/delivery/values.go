package delivery

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
)

// values are the Helm values that a release approves.
type values struct {
	tree manifest.Object
	// partial says that the release does not hold them all, and overridable that the rest may
	// replace those that it holds. doubt says why.
	partial, overridable bool
	doubt                string
	// secret says that some come from a Secret.
	secret bool
}

// add merges as Helm does: maps key by key, and the later value wins.
func (v *values) add(more manifest.Object) { v.tree = merged(v.tree, more) }

func merged(base, over manifest.Object) map[string]any {
	result := make(map[string]any, len(base)+len(over))
	maps.Copy(result, base)
	for key, value := range over {
		if inner := manifest.AsObject(value); inner != nil {
			value = merged(base.Map(key), inner)
		}
		result[key] = value
	}
	return result
}

func (v *values) addText(text string) {
	documents, err := manifest.Values("values", []byte(text))
	if err != nil {
		v.overridable, v.doubt = true, "they are not valid YAML"
	}
	for _, document := range documents {
		v.add(manifest.AsObject(document.Data))
	}
}

// referenced returns the texts of a ConfigMap or Secret by key, where the release holds it.
func (c *Check) referenced(kind, namespace, name string) (map[string]string, bool) {
	o := c.Approved.Get(manifest.ID{Kind: kind, Namespace: namespace, Name: name})
	if o == nil || o.Annotation("projectsveltos.io/template")+o.Annotation("projectsveltos.io/lua") != "" {
		return nil, false
	}
	if kind != "Secret" {
		return o.StringMap("data"), true
	}
	texts := manifest.Object(drift.SecretData(o)).StringMap()
	for key, encoded := range texts {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		texts[key] = string(decoded)
	}
	return texts, true
}

func inKeyOrder(texts map[string]string) []string {
	var ordered []string
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		ordered = append(ordered, texts[key])
	}
	return ordered
}
