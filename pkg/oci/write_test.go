package oci_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/releaseproof/releaseproof/pkg/oci"
)

func listing(t *testing.T, dir string) string {
	t.Helper()
	var all []string
	noError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		all = append(all, name)
		return err
	}))
	return strings.Join(all[1:], " ")
}

var twoFiles = []oci.File{{Name: "a/b.yaml", Data: []byte("b")}, {Name: "c.yaml", Data: []byte("c")}}

func TestWrittenFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	for range 2 {
		noError(t, oci.WriteFiles(dir, twoFiles))
	}
	for _, name := range []string{".", "a", "a/b.yaml", "c.yaml"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", name, mode)
		}
	}
}

func TestWritingIsAllOrNothing(t *testing.T) {
	clashing := []oci.File{twoFiles[0], twoFiles[1], twoFiles[1]}
	for _, folder := range []string{".", "new"} {
		dir := t.TempDir()
		if err := oci.WriteFiles(filepath.Join(dir, folder), clashing); err == nil || listing(t, dir) != "" {
			t.Errorf("into %s: got %v, and it left %q", folder, err, listing(t, dir))
		}
	}
}

func TestWritingNeverReplaces(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "c.yaml"), []byte("x"), 0o600))
	wantError(t, oci.WriteFiles(dir, twoFiles), "never overwritten")
	if kept := must(os.ReadFile(filepath.Join(dir, "c.yaml"))); string(kept) != "x" || listing(t, dir) != "c.yaml" {
		t.Errorf("the folder holds %q, and c.yaml %q", listing(t, dir), kept)
	}
}

func TestWritingStaysInTheFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	noError(t, os.Symlink(outside, filepath.Join(dir, "a")))
	for _, name := range []string{"a/b.yaml", "../" + filepath.Base(outside) + "/b.yaml"} {
		if err := oci.WriteFiles(dir, []oci.File{{Name: name}}); err == nil || listing(t, outside) != "" {
			t.Errorf("%s: got %v, and %q outside", name, err, listing(t, outside))
		}
	}
}

func TestLayouts(t *testing.T) {
	r, dir := newRig(t), filepath.Join(t.TempDir(), "layout")
	first, second := r.release("first"), r.index("second", r.describe(r.release("second")))
	for _, ref := range []oci.Reference{first, first, second} {
		ref.Tag = "v1"
		noError(t, open(t, ref).SaveLayout(t.Context(), dir))
	}
	mustPull(t, oci.Options{}, oci.Reference{Layout: dir, Digest: first.Digest})
	tagged := oci.Reference{Layout: dir, Tag: "v1"}
	if mustPull(t, oci.Options{}, tagged); open(t, tagged).Reference.Digest != second.Digest {
		t.Error("the tag did not move to the release that was saved last")
	}

	layer := filepath.Join(dir, "blobs", "sha256", strings.TrimPrefix(open(t, tagged).BundleDigest, "sha256:"))
	noError(t, os.WriteFile(layer, []byte("altered"), 0o600))
	_, err := pull(t, oci.Options{}, tagged)
	if _, ok := errors.AsType[*oci.DigestError](err); !ok {
		t.Errorf("an altered blob gave %v", err)
	}
	noError(t, os.Remove(layer))
	_, err = pull(t, oci.Options{}, tagged)
	wantError(t, err, "the layout lacks blob")
	_, err = pull(t, oci.Options{}, oci.Reference{Layout: t.TempDir(), Tag: "v1"})
	wantError(t, err, "is no OCI layout")
}
