package oci_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/releaseproof/releaseproof/internal/lab"
	"github.com/releaseproof/releaseproof/internal/lab/labtest"
	"github.com/releaseproof/releaseproof/pkg/oci"
)

const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"

// must is for setup that cannot fail unless the test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that holds %q", err, text)
	}
}

// rig is a registry, with no Docker configuration in reach.
type rig struct {
	*lab.Registry
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	return rig{labtest.Registry(t), t}
}

// in returns the rig for a subtest.
func (r rig) in(t *testing.T) rig { return rig{r.Registry, t} }

// release publishes a release that differs for each name, under the tag v1.
func (r rig) release(name string) oci.Reference {
	return must(oci.ParseReference(must(r.PushRelease(r.t.Context(), name, "v1", map[string]string{"a.yaml": settings + "# " + name}))))
}

func (r rig) layers(artifactType, configType string, layers ...lab.Layer) oci.Reference {
	return must(oci.ParseReference(must(r.PushLayers(r.t.Context(), "layers", "", artifactType, configType, layers...))))
}

func (r rig) repository(name string) *remote.Repository {
	repo := must(remote.NewRepository(r.Host + "/" + name))
	repo.PlainHTTP, repo.Client, repo.SkipReferrersGC = true, http.DefaultClient, true
	return repo
}

func (r rig) blob(repo, mediaType string, data []byte) ocispec.Descriptor {
	desc := content.NewDescriptorFromBytes(mediaType, data)
	noError(r.t, r.repository(repo).Push(r.t.Context(), desc, bytes.NewReader(data)))
	return desc
}

// manifest publishes a manifest of the given layers, with an empty config unless one is set.
func (r rig) manifest(repo string, m ocispec.Manifest) ocispec.Descriptor {
	m.Versioned, m.MediaType = specs.Versioned{SchemaVersion: 2}, ocispec.MediaTypeImageManifest
	if m.Config.Digest == "" {
		m.Config = r.blob(repo, ocispec.MediaTypeEmptyJSON, []byte("{}"))
	}
	return r.blob(repo, m.MediaType, must(json.Marshal(m)))
}

func (r rig) index(repo string, children ...ocispec.Descriptor) oci.Reference {
	index := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex, Manifests: children}
	return r.at(repo, r.blob(repo, index.MediaType, must(json.Marshal(index))))
}

func (r rig) at(repo string, desc ocispec.Descriptor) oci.Reference {
	return oci.Reference{Registry: r.Host, Repository: repo, Digest: desc.Digest.String()}
}

func (r rig) describe(ref oci.Reference) ocispec.Descriptor {
	return must(r.repository(ref.Repository).Resolve(r.t.Context(), ref.Digest))
}

// intercept answers a request itself, or returns false to leave it to the registry.
type intercept func(http.ResponseWriter, *http.Request) bool

func (r rig) handler(answer intercept) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !answer(w, req) {
			r.Handler.ServeHTTP(w, req)
		}
	})
}

// behind serves the registry through a server of its own, and returns the reference there.
func (r rig) behind(ref oci.Reference, answer intercept) oci.Reference {
	server := httptest.NewServer(r.handler(answer))
	r.t.Cleanup(server.Close)
	ref.Registry = server.Listener.Addr().String()
	return ref
}

// refusing answers each path that holds part with a status.
func refusing(part string, status int) intercept {
	return func(w http.ResponseWriter, req *http.Request) bool {
		if !strings.Contains(req.URL.Path, part) {
			return false
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		return true
	}
}

func open(t *testing.T, ref oci.Reference) *oci.Artifact {
	t.Helper()
	a, err := oci.NewClient(oci.Options{}).Open(t.Context(), ref)
	noError(t, err)
	return a
}

func pull(t *testing.T, options oci.Options, ref oci.Reference) ([]oci.File, error) {
	t.Helper()
	a, err := oci.NewClient(options).Open(t.Context(), ref)
	if err != nil {
		return nil, err
	}
	return a.Files(t.Context())
}

func mustPull(t *testing.T, options oci.Options, ref oci.Reference) {
	t.Helper()
	files, err := pull(t, options, ref)
	if noError(t, err); names(files) != "a.yaml" {
		t.Fatalf("got files %q, want a.yaml", names(files))
	}
}

func names(files []oci.File) string {
	var all []string
	for _, f := range files {
		all = append(all, f.Name)
	}
	return strings.Join(all, " ")
}

// tarOf writes headers alone, so that a header can promise more than follows it.
func tarOf(headers ...tar.Header) []byte {
	var out bytes.Buffer
	for _, header := range headers {
		if err := tar.NewWriter(&out).WriteHeader(&header); err != nil {
			panic(err)
		}
	}
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}
