package delivery

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/helm"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/internal/redact"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// HelmRelease is what a controller is told to install.
type HelmRelease struct {
	Name, StorageNamespace string
	// Chart and Version are empty where the release does not say them.
	Chart, Version string
	Uninstall      bool
	values         values
}

func (h *HelmRelease) ref() report.Object {
	return report.Object{APIVersion: "helm.sh/v1", Kind: "Release", Namespace: h.StorageNamespace, Name: h.Name}
}

// latest returns the newest stored revision, or nil where there is none.
func (h *HelmRelease) latest(view *cluster.View) (*helm.Release, error) {
	if len(validation.IsValidLabelValue(h.Name)) > 0 {
		return nil, nil
	}
	secrets, err := view.Find(cluster.Labelled(cluster.Secrets, h.StorageNamespace, "owner=helm,name="+h.Name).Metadata())
	if err != nil || len(secrets) == 0 {
		return nil, err
	}
	revision := func(secret manifest.Object) int {
		n, _ := strconv.Atoi(secret.Label("version"))
		return n
	}
	newest := slices.MaxFunc(secrets, func(a, b manifest.Object) int { return cmp.Compare(revision(a), revision(b)) })
	secret, err := view.Get(cluster.Secrets, newest.Namespace(), newest.Name())
	if secret == nil {
		return nil, err
	}
	return helm.Decode(secret)
}

func (d *Delivered) resolveHelm(view *cluster.View) {
	h := d.Helm
	say := func(result report.Result, findingType, format string, args ...any) *report.Finding {
		d.Findings = append(d.Findings, finding(result, findingType, h.ref(), format, args...))
		return &d.Findings[len(d.Findings)-1]
	}
	if strings.Contains(h.Name+h.StorageNamespace, "{{") {
		say(report.Blocked, report.TypeUnread, "its name is a template, so the Helm release cannot be found").Next = "name the Helm release in plain text"
		return
	}
	stored, err := h.latest(view)
	switch absent := stored == nil || stored.Status == "uninstalled"; {
	case err != nil:
		d.Findings = append(d.Findings, unreadFor(h.ref(), err))
		return
	case h.Uninstall && !absent:
		say(report.Fail, report.TypeUnexpected, "is installed, and %s uninstalls it", d.From)
		return
	case h.Uninstall:
		return
	case absent:
		say(report.Fail, report.TypeMissing, "is not installed, though %s asks for it", d.From)
		return
	case stored.Status == "failed":
		say(report.Fail, TypeFailed, "revision %d has failed", stored.Revision)
	case stored.Status != "deployed":
		say(report.Fail, typeInProgress, "revision %d is %s, and not deployed", stored.Revision, stored.Status)
	}
	differs := func(path, want, got, message string) {
		f := say(report.Fail, TypeRevision, "%s", message)
		f.Path, f.Want, f.Got = path, want, got
	}
	if h.Chart != "" && h.Chart != stored.Chart {
		differs("chart.name", h.Chart, stored.Chart, "is another chart than the approved one")
	}
	if exact := exactVersion.MatchString(h.Version); exact && !sameVersion(h.Version, stored.ChartVersion) {
		differs("chart.version", h.Version, stored.ChartVersion, "is another version than the approved one")
	} else if !exact && h.Chart != "" {
		say(report.Warn, typeUnpinned, "runs chart version %s, and the release names no exact one", stored.ChartVersion).Next = "pin the chart's version"
	}
	d.compareValues(stored)

	d.Known = true
	for _, hook := range stored.Hooks {
		id := hook.ID()
		id.Namespace = cmp.Or(id.Namespace, d.Namespace)
		d.Expected = append(d.Expected, id)
	}
	if d.Render == nil {
		for _, o := range stored.Objects {
			d.Content = append(d.Content, manifest.Document{Object: o, File: "the manifest of Helm release " + h.Name})
		}
		d.Limits = append(d.Limits, "A stored Helm manifest comes from the audited cluster itself: whoever can write Helm's Secrets "+
			"there can make it agree with an edit. --rendered supplies a trusted one.")
	}
}

// publicValues are the names under which a stored text value is shown. Helm keeps values in a
// Secret, so any other text may be secret.
var publicValues = []string{"tag", "image", "repository", "registry", "version", "digest", "pullPolicy"}

func (d *Delivered) compareValues(stored *helm.Release) {
	approved := d.Helm.values
	doubted := false
	for _, difference := range drift.Data(drift.Fields("values"), map[string]any(approved.tree), map[string]any(stored.Values)) {
		text, _ := difference.Got.(string)
		if approved.overridable || approved.partial && difference.Type == report.TypeAdded || redact.IsUncompared(text) {
			doubted = true
			continue
		}
		difference.Secret = difference.Secret || approved.secret
		f := drift.Describe(nil, difference)
		f.Object = d.Helm.ref()
		switch f.Got.(type) {
		case nil, bool, int64, float64:
		default:
			if !slices.Contains(publicValues, difference.Path.Last()) {
				f.Got = redact.Hidden
			}
		}
		d.Findings = append(d.Findings, f)
	}
	// A trusted render shows what the values came to.
	if doubted && d.Render == nil {
		f := finding(report.Blocked, report.TypeUnread, d.Helm.ref(), "its values cannot all be compared: %s", cmp.Or(approved.doubt, "the capture hides some"))
		f.Next = "supply the chart's trusted render with --rendered " + d.From.Name + "=RELEASE"
		d.Findings = append(d.Findings, f)
	}
}
