package oci

import (
	"context"
	"encoding/json"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const maxPlatforms = 64

// ImageDigests lists the digests under which a container runtime may report a pinned image: the
// children of its index, and their configs.
func (c *Client) ImageDigests(ctx context.Context, ref Reference) ([]string, error) {
	s, err := c.store(ref)
	if err != nil {
		return nil, err
	}
	var digests []string
	for queue := []string{ref.Digest}; len(queue) > 0 && len(digests) < 2*maxPlatforms; queue = queue[1:] {
		data, err := fetchManifest(ctx, s, queue[0])
		if err != nil && queue[0] == ref.Digest {
			return nil, err
		}
		digests = append(digests, queue[0])
		var m struct {
			Manifests []ocispec.Descriptor
			Config    ocispec.Descriptor
		}
		// A mirror may hold only some platforms of an index.
		if json.Unmarshal(data, &m) != nil {
			continue
		}
		if m.Config.Digest != "" {
			digests = append(digests, m.Config.Digest.String())
		}
		for _, child := range m.Manifests {
			queue = append(queue, child.Digest.String())
		}
	}
	return digests, nil
}

// ParseImage reads a container's image name, where a short name means Docker Hub.
func ParseImage(image string) (Reference, error) {
	name, _, _ := strings.Cut(image, "@")
	host, _, hasPath := strings.Cut(name, "/")
	switch {
	case !hasPath:
		image = "docker.io/library/" + image
	case !strings.ContainsAny(host, ".:") && host != "localhost":
		image = "docker.io/" + image
	}
	return ParseReference(registryScheme + image)
}
