package capture

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/releaseproof/releaseproof/internal/delivery"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/helm"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/internal/redact"
)

// The markers. A value that a release holds is named by its place in that release. Any other gets a
// serial number, so that a pod can still be compared with its ReplicaSet. Neither depends on the value.
const (
	matchedMarker = redact.SealPrefix + "release %d, value %d)"
	otherMarker   = redact.SealPrefix + "other value %d)"
	// partMarker stands for a secret part of a longer text.
	partMarker = redact.SealPrefix + "other part)"
)

// leaf is a scalar under its name, which keeps a match from saying more than "as in the release".
type leaf struct {
	name  string
	value any
}

// leavesOf lists every leaf of a release, in an order that the format fixes: objects as in the
// release, keys sorted, and each text before the leaves that are embedded in it.
func leavesOf(content *manifest.Set) []leaf {
	var leaves []leaf
	var walk func(name string, v any)
	walk = func(name string, v any) {
		switch v := v.(type) {
		case nil, bool:
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(v)) {
				if label, _ := v["name"].(string); key == "value" && label != "" {
					walk(label, v[key])
				} else {
					walk(key, v[key])
				}
			}
		case []any:
			for _, item := range v {
				walk(name, item)
			}
		default:
			leaves = append(leaves, leaf{name, v})
			walk("", drift.Embedded(v))
		}
	}
	for _, doc := range content.Objects {
		if walk("", map[string]any(doc.Object)); doc.Is("", "Secret") {
			data := manifest.Object(drift.SecretData(doc.Object)).StringMap()
			for _, key := range slices.Sorted(maps.Keys(data)) {
				decoded, _ := base64.StdEncoding.DecodeString(data[key])
				leaves = append(leaves, leaf{doc.Name() + "/" + key, base64.StdEncoding.EncodeToString(decoded)})
				walk("", drift.Embedded(string(decoded)))
			}
		}
	}
	return leaves
}

type sealer struct {
	matched, others map[leaf]string
}

func newSealer(releases []delivery.Render) *sealer {
	s := &sealer{map[leaf]string{}, map[leaf]string{}}
	for r, release := range releases {
		for i, l := range leavesOf(release.Content) {
			s.matched[l] = cmp.Or(s.matched[l], fmt.Sprintf(matchedMarker, r, i))
		}
	}
	return s
}

func (s *sealer) object(o manifest.Object) manifest.Object {
	if !o.Is("", "Secret") {
		return manifest.AsObject(s.value(map[string]any(o), false))
	}
	sealed := manifest.AsObject(s.value(map[string]any(o.With(nil, "data").With(nil, "stringData").With(nil, "metadata", "annotations")), false))
	each := func(values map[string]any, prefix string) map[string]any {
		markers := map[string]any{}
		for key, value := range values {
			text, _ := value.(string)
			markers[key] = s.marker(leaf{prefix + key, text})
		}
		return markers
	}
	if data := drift.SecretData(o); len(data) > 0 {
		sealed["data"] = each(data, o.Name()+"/")
	}
	// Any annotation of a Secret may be a copy or a hash of its data.
	if annotations := o.Map("metadata", "annotations"); len(annotations) > 0 {
		sealed = sealed.With(each(annotations, ""), "metadata", "annotations")
	}
	if o.Str("type") == helm.SecretType {
		if release, err := helm.Decode(o); err == nil {
			sealed[helm.CapturedField] = s.helmRelease(release)
		}
	}
	return sealed
}

// helmRelease keeps what the delivery check reads. Of the values, all text is hidden.
func (s *sealer) helmRelease(r *helm.Release) helm.Release {
	sealed := *r
	var hide func(name string, v any, secret bool) any
	hide = func(name string, v any, secret bool) any {
		switch v := v.(type) {
		case map[string]any:
			copied := map[string]any{}
			for key, child := range v {
				label, _ := v["name"].(string)
				if key != "value" || label == "" {
					label = key
				}
				copied[key] = hide(label, child, secret || redact.Under(label))
			}
			return copied
		case []any:
			copied := make([]any, len(v))
			for i, item := range v {
				copied[i] = hide(name, item, secret)
			}
			return copied
		case string:
			return s.marker(leaf{name, v})
		}
		return s.value(map[string]any{name: v}, secret).(map[string]any)[name]
	}
	sealed.Values, sealed.Objects, sealed.Hooks = manifest.AsObject(hide("", map[string]any(r.Values), false)), nil, nil
	for _, o := range r.Objects {
		sealed.Objects = append(sealed.Objects, s.object(o))
	}
	for _, hook := range r.Hooks {
		sealed.Hooks = append(sealed.Hooks, manifest.Object{
			"apiVersion": hook.APIVersion(), "kind": hook.Kind(), "metadata": map[string]any{"name": hook.Name(), "namespace": hook.Namespace()},
		})
	}
	return sealed
}

func (s *sealer) marker(l leaf) string {
	if marker := cmp.Or(s.matched[l], s.others[l]); marker != "" {
		return marker
	}
	s.others[l] = fmt.Sprintf(otherMarker, len(s.others)+1)
	return s.others[l]
}

func (s *sealer) value(v any, secret bool) any {
	return redact.Replace(v, secret, func(name string, value any, wholly bool) any {
		text, _ := value.(string)
		if l := (leaf{name, value}); wholly || s.matched[l] != "" || redact.Text(text) == redact.Hidden {
			return s.marker(l)
		}
		// The rest of an embedded document is evidence, and a difference has its path inside it.
		if inner := drift.Embedded(text); inner != nil {
			if encoded, err := json.Marshal(s.value(inner, false)); err == nil {
				return string(encoded)
			}
		}
		return strings.ReplaceAll(redact.Text(text), redact.Hidden, partMarker)
	})
}
