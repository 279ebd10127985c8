package release

import (
	"bytes"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/oci"
	"github.com/releaseproof/releaseproof/pkg/report"
)

const chartFile = "Chart.yaml"

// isAppleMetadata recognises the "._" files that macOS's tar adds. It goes by content too, since
// kubectl applies a manifest of that name.
func isAppleMetadata(f oci.File) bool {
	return strings.HasPrefix(path.Base(f.Name), "._") && bytes.HasPrefix(f.Data, []byte{0, 5, 0x16, 7})
}

func isManifest(f oci.File) bool { return manifest.IsManifestName(f.Name) && !isAppleMetadata(f) }

// startsRenderer reports whether a file makes kustomize or Helm read other files, of any name.
func startsRenderer(name string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization", chartFile}, path.Base(name))
}

// accept checks checksums, and parses the files where all holds. shown names a file for messages.
func (r *Release) accept(files []oci.File, signed *report.Report, shown func(string) string) error {
	checkChecksums(r.Checks, files)
	r.Checks.Include(signed)
	if !r.Checks.ResultOf(report.CheckChecksums).Holds() || signed.Verdict() != report.Pass {
		return nil
	}
	if oci.Shape(r.Info.Shape).IsSource() {
		r.Files, r.Content = files, &manifest.Set{}
		return nil
	}
	var manifests []manifest.File
	for _, f := range files {
		if isManifest(f) || len(files) == 1 {
			manifests = append(manifests, manifest.File{Name: shown(f.Name), Data: f.Data})
		}
	}
	content, err := parse(manifests)
	switch {
	case err != nil && r.Artifact != nil:
		return fmt.Errorf("%s: %w", r.Info.Reference, err)
	case err != nil:
		return err
	case len(content.Objects)+len(content.Charts) == 0 && !holdsRoutes(content):
		return errNoObjects(r.Info.Reference)
	}
	r.Files, r.Content, r.Info.ObjectCount = files, content, len(content.Objects)
	r.RendererInput, r.shown = rendererInput(files, content, shown), shown
	return nil
}

// maxValues bounds the lines, commas and opening brackets of a release's manifests. Each may start
// a value, which takes a hundred bytes or more once parsed, however few it took to write.
const maxValues = 10_000_000

func checkDensity(files []manifest.File) error {
	values := 0
	for _, f := range files {
		for _, mark := range []byte("\n,[{") {
			values += bytes.Count(f.Data, []byte{mark})
		}
		if values > maxValues {
			return fmt.Errorf("%s: the manifests are past the limit of %d million lines, commas and brackets; split the release", f.Name, maxValues/1_000_000)
		}
	}
	return nil
}

// parse spreads the files over the processors: a ConfigHub release has one small file for each unit,
// and manifest.Parse shares out only the documents within a file.
func parse(files []manifest.File) (*manifest.Set, error) {
	if err := checkDensity(files); err != nil {
		return nil, err
	}
	// A chart decides how the files around it are read.
	if slices.ContainsFunc(files, func(f manifest.File) bool { return path.Base(f.Name) == chartFile }) {
		return manifest.Parse(files)
	}
	parts, errs := make([]manifest.Set, len(files)), make([]error, len(files))
	var objects atomic.Int64
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(files) && objects.Load() <= manifest.MaxObjects; i++ {
		group.Go(func() error {
			parts[i], errs[i] = readFile(files[i])
			objects.Add(int64(len(parts[i].Objects)))
			return nil
		})
	}
	_ = group.Wait()
	set := &manifest.Set{}
	for i, part := range parts {
		if errs[i] != nil {
			return nil, errs[i]
		}
		set.Objects, set.Others = append(set.Objects, part.Objects...), append(set.Others, part.Others...)
		if len(set.Objects) > manifest.MaxObjects {
			return nil, fmt.Errorf("%s: past the limit of %d objects; split the release", files[i].Name, manifest.MaxObjects)
		}
	}
	return set, manifest.CheckIdentities(set.Objects)
}

// Delivered returns the documents that shape what a cluster gets: the objects, and those for a tool
// such as kustomize. ConfigHub's own, such as a readme unit, only describe the release.
func Delivered(content *manifest.Set) []manifest.Document {
	return slices.Concat(content.Objects, slices.DeleteFunc(slices.Clone(content.Others), func(doc manifest.Document) bool {
		return strings.HasSuffix("."+doc.GVK().Group, ".confighub.com")
	}))
}

// holdsRoutes lets a ConfigHub unit of LifecycleRoutes alone be vetted.
func holdsRoutes(content *manifest.Set) bool {
	return slices.ContainsFunc(content.Others, func(doc manifest.Document) bool { return doc.Kind() == "LifecycleRoute" })
}

func rendererInput(files []oci.File, content *manifest.Set, shown func(string) string) []oci.File {
	if !slices.ContainsFunc(files, func(f oci.File) bool { return startsRenderer(f.Name) }) {
		return nil
	}
	parsed := map[string]bool{}
	for _, doc := range slices.Concat(content.Objects, content.Others) {
		parsed[doc.File] = true
	}
	wrapper := wrappingFolder(files)
	var input []oci.File
	for _, f := range files {
		if !parsed[shown(f.Name)] && !isAppleMetadata(f) && path.Base(f.Name) != checksumsName {
			input = append(input, oci.File{Name: strings.TrimPrefix(f.Name, wrapper), Data: f.Data})
		}
	}
	return input
}

// wrappingFolder returns the folder, with its slash, that holds every file.
func wrappingFolder(files []oci.File) string {
	wrapper, _ := path.Split(files[0].Name)
	for _, f := range files {
		for !strings.HasPrefix(f.Name, wrapper) {
			wrapper, _ = path.Split(strings.TrimSuffix(wrapper, "/"))
		}
	}
	return wrapper
}
