package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	signatureTagSuffix = ".sig"
	simpleSigningType  = "application/vnd.dev.cosign.simplesigning.v1+json"
	bundleTypePrefix   = "application/vnd.dev.sigstore.bundle"
)

var (
	attachmentTag        = regexp.MustCompile(`^sha256-[0-9a-f]{64}(\.(sig|att|sbom))?$`)
	errTooManySignatures = fmt.Errorf("its signatures and attestations are past the limit of %d", maxSignatures)
)

// attachment is a manifest that may hold signatures: a referrer, or the one under the .sig tag.
type attachment struct {
	tag      string
	raw      []byte
	manifest ocispec.Manifest
}

func (a attachment) signatureLayers() []ocispec.Descriptor {
	var layers []ocispec.Descriptor
	for _, layer := range a.manifest.Layers {
		if layer.MediaType == simpleSigningType || strings.HasPrefix(layer.MediaType, bundleTypePrefix) {
			layers = append(layers, layer)
		}
	}
	return layers
}

// attachments returns what it could read, and an error where there may be more.
func (a *Artifact) attachments(ctx context.Context) ([]attachment, error) {
	var found []attachment
	referrers, failure := a.store.referrers(ctx, a.Reference.Digest)
	keep := func(tag string, raw []byte, err error) {
		attached := attachment{tag: tag, raw: raw}
		if err == nil && json.Unmarshal(raw, &attached.manifest) == nil {
			found = append(found, attached)
		} else if err != nil && !errors.Is(err, ErrNotFound) {
			failure = err
		}
	}
	for _, referrer := range referrers {
		raw, err := fetchManifest(ctx, a.store, referrer)
		if keep("", raw, err); ctx.Err() != nil || errors.Is(err, errStalled) {
			return found, failure
		}
	}
	tag := strings.Replace(a.Reference.Digest, ":", "-", 1) + signatureTagSuffix
	raw, err := a.store.manifest(ctx, tag)
	keep(tag, raw, err)
	return found, failure
}
