// Package delivery follows a release through the controllers that deliver it, and does no I/O.
//
// [Check.Follow] judges what each controller says, and returns the [Target]s that it delivers. A
// controller's word is never the end: the caller resolves each target on its cluster, and audits
// the objects.
package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/drift"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/internal/redact"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// controller is one delivery tool.
type controller interface {
	// owns reports whether the object tells this controller to deliver something.
	owns(manifest.Object) bool
	// follow judges the controller's objects, and adds what they deliver to the check's targets.
	follow(*Check, []pair)
	// claims lists the releases that the controller says it has delivered from a cluster.
	claims(*cluster.View) ([]Claim, error)
}

var controllers = []controller{sveltos{}, argo{}, flux{}}

// Owns reports whether any controller acts on the object.
func Owns(o manifest.Object) bool {
	return slices.ContainsFunc(controllers, func(c controller) bool { return c.owns(o) })
}

// The types of delivery findings, beside those that checks share.
const (
	// TypeFailed marks a failure that waiting will not mend.
	TypeFailed = "failed"
	// TypeRevision marks another revision or chart version than the approved one.
	TypeRevision      = "revision"
	TypeNotCompared   = "not-compared"
	typeInProgress    = "in-progress"
	typeNotReconciled = "not-reconciled"
	typePaused        = "paused"
	typeTagMoved      = "tag-moved"
	typeUnpinned      = "unpinned"
	typeUnhealthy     = "unhealthy"
)

// Render is the trusted render of a nested source.
type Render struct {
	Info    report.Release
	Content *manifest.Set
}

// Check is one pass over controller objects.
type Check struct {
	View     *cluster.View
	Release  report.Release
	Approved *drift.Approved
	// Rendered holds renders by the name, or namespace/name, of the object that delivers them.
	Rendered map[string]Render
	// Only, where set, picks the other clusters that are followed.
	Only       func(Remote) bool
	SkipHealth bool

	Findings []report.Finding
	Targets  []Target
	Limits   []string
	// Used lists the names in Rendered that an object answered to.
	Used []string
}

// pair is an approved controller object and the live one.
type pair struct{ want, got manifest.Object }

// Follow judges the controller objects among those given.
func (c *Check) Follow(objects []manifest.Object) {
	for _, tool := range controllers {
		var pairs []pair
		for _, want := range objects {
			if !tool.owns(want) {
				continue
			}
			c.render(want)
			got, err := c.View.Get(want.GVK(), want.Namespace(), want.Name())
			switch {
			case err != nil:
				c.Findings = append(c.Findings, unread(want, err))
			case got != nil:
				pairs = append(pairs, pair{want, got})
			case !drift.IsHook(want):
				c.say(report.Fail, report.TypeMissing, want, "is missing, so it delivers nothing")
			}
		}
		if len(pairs) > 0 {
			tool.follow(c, pairs)
		}
	}
}

// render returns the render that is named after an object, or by one of the other names.
func (c *Check) render(o manifest.Object, otherNames ...string) *Render {
	for _, name := range append(otherNames, o.Namespace()+"/"+o.Name(), o.Name()) {
		if render, found := c.Rendered[name]; found {
			c.Used = append(c.Used, name)
			return &render
		}
	}
	return nil
}

func (c *Check) follows(remote *Remote) bool {
	return remote == nil || c.Only == nil || c.Only(*remote)
}

// say adds a finding, and returns it so that the caller can add to it before the next.
func (c *Check) say(result report.Result, findingType string, o manifest.Object, format string, args ...any) *report.Finding {
	c.Findings = append(c.Findings, finding(result, findingType, drift.Ref(o), format, args...))
	return &c.Findings[len(c.Findings)-1]
}

// softly runs checks whose findings are warnings at most.
func (c *Check) softly(checks func()) {
	before := len(c.Findings)
	checks()
	for i := before; i < len(c.Findings); i++ {
		if !c.Findings[i].Result.Holds() {
			c.Findings[i].Result = report.Warn
		}
	}
}

// finding redacts its message, since controllers quote values in theirs.
func finding(result report.Result, findingType string, o report.Object, format string, args ...any) report.Finding {
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = redact.Text(text)
		}
	}
	return report.Finding{Result: result, Type: findingType, Object: o, Message: fmt.Sprintf(format, args...)}
}

func unread(about manifest.Object, err error) report.Finding {
	return unreadFor(drift.Ref(about), err)
}

func unreadFor(about report.Object, err error) report.Finding {
	f := report.Finding{Result: report.Blocked, Type: report.TypeUnread, Object: about, Message: "cannot be followed: " + err.Error()}
	if cause, ok := errors.AsType[*cluster.UnreadError](err); ok {
		f.Next = cause.Next()
	}
	return f
}

// wrongRevision says that a controller is at another revision than the approved one.
func (c *Check) wrongRevision(o manifest.Object, path, want, got, message string) {
	f := c.say(report.Fail, TypeRevision, o, "%s", message)
	f.Path, f.Want, f.Got = path, want, cmp.Or(got, "none")
}

// generated follows an object that makes other controller objects.
func (c *Check) generated(p pair, kind cluster.Kind, isChild func(manifest.Object) bool) {
	all, err := c.View.Find(cluster.All(kind, p.want.Namespace()))
	if err != nil {
		c.Findings = append(c.Findings, unread(p.want, err))
		return
	}
	t := Target{From: drift.Ref(p.want), Namespace: p.want.Namespace(), Render: c.render(p.want)}
	for _, o := range all {
		if isChild(o) {
			t.Listed = append(t.Listed, drift.Ref(o))
		}
	}
	if len(t.Listed) == 0 {
		c.say(report.Blocked, typeNotReconciled, p.want, "has made no %s", kind.Kind).Next = "check that its controller runs"
	}
	c.Targets = append(c.Targets, t)
}
