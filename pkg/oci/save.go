package oci

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
)

// SaveLayout saves the artifact and its signatures as an OCI layout, to be verified where there is
// no registry. A layout that exists gains the artifact, and keeps what it has.
func (a *Artifact) SaveLayout(ctx context.Context, dir string) error {
	saved := &layoutDraft{blobs: map[digest.Digest][]byte{}, index: ocispec.Index{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex,
	}}
	indexPath := filepath.Join(dir, ocispec.ImageIndexFile)
	_, statErr := os.Stat(indexPath)
	if statErr == nil {
		existing, err := openLayout(dir)
		if err != nil {
			return err
		}
		saved.index = existing.index
	}
	if err := a.draftLayout(ctx, saved); err != nil {
		return fmt.Errorf("saving %s: %w", a.Reference, err)
	}
	index, err := json.Marshal(saved.index)
	if err != nil {
		return err
	}
	var files []File
	for d, data := range saved.blobs {
		files = append(files, File{path.Join(ocispec.ImageBlobsDir, "sha256", d.Encoded()), data})
	}
	if statErr != nil {
		marker := File{ocispec.ImageLayoutFile, []byte(`{"imageLayoutVersion":"` + ocispec.ImageLayoutVersion + `"}`)}
		return WriteFiles(dir, append(files, marker, File{ocispec.ImageIndexFile, index}))
	}
	if err := WriteFiles(dir, files); err != nil {
		return err
	}
	return replaceFile(indexPath, index)
}

func (a *Artifact) draftLayout(ctx context.Context, draft *layoutDraft) error {
	if err := a.fetchLayers(ctx); err != nil {
		return err
	}
	attachments, err := a.attachments(ctx)
	if err != nil {
		return fmt.Errorf("its signatures could not be read: %w", err)
	}
	for _, data := range slices.Concat(a.manifests, a.layers) {
		draft.blobs[digest.FromBytes(data)] = data
	}
	draft.list(a.manifests[0], a.Reference.Tag)
	wanted := []ocispec.Descriptor{a.manifest.Config}
	for _, attached := range attachments {
		if layers := attached.signatureLayers(); len(layers) > 0 {
			draft.list(attached.raw, attached.tag)
			wanted = append(append(wanted, attached.manifest.Config), attached.manifest.Layers...)
		}
	}
	for _, desc := range wanted {
		if _, held := draft.blobs[desc.Digest]; held || desc.Digest == "" {
			continue
		}
		if draft.blobs[desc.Digest], err = fetchBlob(ctx, a.store, "config", desc, maxManifestBytes, nil); err != nil {
			return err
		}
	}
	return nil
}

type layoutDraft struct {
	blobs map[digest.Digest][]byte
	index ocispec.Index
}

// list adds a manifest to the index. A tag moves to it from any other manifest.
func (d *layoutDraft) list(manifest []byte, tag string) {
	var head struct{ MediaType, ArtifactType string }
	_ = json.Unmarshal(manifest, &head)
	entry := content.NewDescriptorFromBytes(cmp.Or(head.MediaType, ocispec.MediaTypeImageManifest), manifest)
	entry.ArtifactType = head.ArtifactType
	d.blobs[entry.Digest] = manifest
	for _, other := range d.index.Manifests {
		name := other.Annotations[ocispec.AnnotationRefName]
		if other.Digest == entry.Digest && (tag == "" || name == tag) {
			return
		}
		if name == tag {
			delete(other.Annotations, ocispec.AnnotationRefName)
		}
	}
	if tag != "" {
		entry.Annotations = map[string]string{ocispec.AnnotationRefName: tag}
	}
	d.index.Manifests = append(d.index.Manifests, entry)
}
