// Package helm reads the releases that Helm 3 and 4 store in Secrets.
package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/releaseproof/releaseproof/internal/manifest"
)

// MaxBytes bounds an unpacked release. A Secret holds 1 MiB.
const MaxBytes = 64 << 20

// SecretType is the type of the Secrets that hold releases.
const SecretType = "helm.sh/release.v1"

// CapturedField is where a capture keeps a Secret's release, in place of the data. An API server
// drops such a field, so no cluster can supply it.
const CapturedField = "helmRelease"

// Release is one revision of a Helm release.
type Release struct {
	Revision     int64  `json:"revision"`
	Status       string `json:"status"`
	Chart        string `json:"chart"`
	ChartVersion string `json:"chartVersion"`
	// Values are those that were supplied, without the chart's defaults.
	Values  manifest.Object   `json:"values"`
	Objects []manifest.Object `json:"objects"`
	Hooks   []manifest.Object `json:"hooks"`
}

// Decode reads the release in a Secret. Its errors quote nothing from the Secret.
func Decode(secret manifest.Object) (*Release, error) {
	if captured := secret.Map(CapturedField); captured != nil {
		return &Release{
			captured.Int("revision"), captured.Str("status"), captured.Str("chart"), captured.Str("chartVersion"),
			captured.Map("values"), captured.Items("objects"), captured.Items("hooks"),
		}, nil
	}
	unreadable := fmt.Errorf("%s holds no Helm release that can be read, within the limit of %d MiB", secret.ID(), MaxBytes>>20)
	var stored manifest.Object
	if data, err := unpack(secret.Str("data", "release")); err != nil || json.Unmarshal(data, (*map[string]any)(&stored)) != nil {
		return nil, unreadable
	}
	r := &Release{
		Revision: stored.Int("version"), Status: stored.Str("info", "status"), Values: stored.Map("config"),
		Chart: stored.Str("chart", "metadata", "name"), ChartVersion: stored.Str("chart", "metadata", "version"),
	}
	var ok bool
	if r.Objects, ok = objectsIn(stored.Str("manifest")); !ok {
		return nil, unreadable
	}
	for _, hook := range stored.Items("hooks") {
		objects, _ := objectsIn(hook.Str("manifest"))
		r.Hooks = append(r.Hooks, objects...)
	}
	return r, nil
}

// unpack undoes the API's base64, Helm's own, and gzip.
func unpack(encoded string) ([]byte, error) {
	data, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, bytes.NewBufferString(encoded))))
	if err != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unzipped, MaxBytes))
}

func objectsIn(text string) ([]manifest.Object, bool) {
	var set manifest.Set
	err := set.Read(manifest.File{Data: []byte(text)})
	objects := make([]manifest.Object, len(set.Objects))
	for i, doc := range set.Objects {
		objects[i] = doc.Object
	}
	return objects, err == nil
}
