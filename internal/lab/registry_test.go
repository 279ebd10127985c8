package lab_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http/httptest"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/releaseproof/releaseproof/internal/lab"
	"github.com/releaseproof/releaseproof/internal/lab/labtest"
)

func TestPushReleaseIsOneReproducibleLayer(t *testing.T) {
	registry := labtest.Registry(t)
	files := map[string]string{"a.yaml": "a: 1\n", "dir/b.yaml": "b: 2\n", "empty": ""}
	first, err := registry.PushRelease(t.Context(), "team/shop", "v1", files)
	if err != nil {
		t.Fatal(err)
	}
	if second, err := registry.PushRelease(t.Context(), "team/shop", "", files); err != nil || second != first {
		t.Errorf("the same files gave %s, then %s (error %v)", first, second, err)
	}

	manifest, layers := pull(t, first)
	if len(layers) != 1 || manifest.Layers[0].MediaType != ocispec.MediaTypeImageLayerGzip {
		t.Fatalf("layers are %v, want one gzipped tar", manifest.Layers)
	}
	if got := unpack(t, layers[0]); !maps.Equal(got, files) {
		t.Errorf("the layer holds %v, want %v", got, files)
	}
}

func TestPushLayersIsServedByHandler(t *testing.T) {
	registry := labtest.Registry(t)
	layer := lab.Layer{MediaType: "application/yaml", Title: "a.yaml", Data: []byte("a: 1\n"), Annotations: map[string]string{"role": "test"}}
	if _, err := registry.PushLayers(t.Context(), "shop", "v1", "application/vnd.example", "", layer); err != nil {
		t.Fatal(err)
	}
	wrapper := httptest.NewServer(registry.Handler)
	defer wrapper.Close()

	manifest, layers := pull(t, strings.TrimPrefix(wrapper.URL, "http://")+"/shop:v1")
	if manifest.ArtifactType != "application/vnd.example" || manifest.Config.MediaType != ocispec.MediaTypeEmptyJSON {
		t.Errorf("the artifact type is %q and the config's type %q", manifest.ArtifactType, manifest.Config.MediaType)
	}
	want := map[string]string{"role": "test", ocispec.AnnotationTitle: "a.yaml"}
	if got := manifest.Layers[0].Annotations; !maps.Equal(got, want) || !bytes.Equal(layers[0], layer.Data) {
		t.Errorf("the layer is %q with %v, want %q with %v", layers[0], got, layer.Data, want)
	}
}

func pull(t *testing.T, reference string) (ocispec.Manifest, [][]byte) {
	t.Helper()
	repository, err := remote.NewRepository(reference)
	if err != nil {
		t.Fatal(err)
	}
	repository.PlainHTTP = true
	_, body, err := oras.FetchBytes(t.Context(), repository, reference, oras.DefaultFetchBytesOptions)
	if err != nil {
		t.Fatal(err)
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(body, &manifest); err != nil {
		t.Fatal(err)
	}
	layers := make([][]byte, len(manifest.Layers))
	for i, layer := range manifest.Layers {
		if layers[i], err = content.FetchAll(t.Context(), repository, layer); err != nil {
			t.Fatal(err)
		}
	}
	return manifest, layers
}

func unpack(t *testing.T, layer []byte) map[string]string {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(layer))
	if err != nil {
		t.Fatal(err)
	}
	files, archive := map[string]string{}, tar.NewReader(plain)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(archive)
		if err != nil {
			t.Fatal(err)
		}
		files[header.Name] = string(text)
	}
}
