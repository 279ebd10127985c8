package delivery

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

const (
	// oneRollout is how far apart two syncs may be and still belong to one rollout. A release that
	// changes an early wave alone syncs it long after the later ones, and that is in order.
	oneRollout          = 24 * time.Hour
	defaultHistoryLimit = 10
)

// arrival is the sync that first brought an Application to what it runs now.
type arrival struct {
	app        manifest.Object
	wave       int
	start, end time.Time
	// upgrade says that the Application ran something else before.
	upgrade bool
}

// arrivalOf goes back through the history, so that a later sync of the same thing does not count.
func arrivalOf(app manifest.Object) (a arrival, known bool) {
	history := app.Items("status", "history")
	if len(history) == 0 {
		operation := app.Map("status", "operationState")
		a.start, a.end = operation.Time("startedAt"), operation.Time("finishedAt")
		return a, !a.start.IsZero() && !a.end.IsZero()
	}
	last := history[len(history)-1]
	first := len(history) - 1
	for first > 0 && slices.Equal(revisionsOf(history[first-1]), revisionsOf(last)) && reflect.DeepEqual(sourcesOf(history[first-1]), sourcesOf(last)) {
		first--
	}
	entry := history[first]
	a.start, a.end, a.upgrade = entry.Time("deployStartedAt"), entry.Time("deployedAt"), first > 0
	if operation := app.Map("status", "operationState"); a.start.IsZero() && first == len(history)-1 {
		a.start = operation.Time("startedAt")
	}
	if a.start.IsZero() {
		a.start = a.end
	}
	// Argo CD drops entries only from a full history.
	dropped := first == 0 && entry.Int("id") > 0 && int64(len(history)) >= app.IntOr(defaultHistoryLimit, "spec", "revisionHistoryLimit")
	return a, !dropped && !a.end.IsZero()
}

// isParent picks out an app of apps, whose sync spans those of its children.
func isParent(p pair) bool {
	return p.want.Annotation("argocd.argoproj.io/sync-wave") == "" && p.want.Str("spec", "destination", "namespace") == p.want.Namespace() ||
		slices.ContainsFunc(p.got.Items("status", "resources"), func(r manifest.Object) bool { return r.Kind() == applications.Kind })
}

// checkWaves holds the times of the syncs against the release's sync waves.
func (c *Check) checkWaves(apps []pair) {
	apps = slices.DeleteFunc(slices.Clone(apps), isParent)
	waveOf := func(p pair) int {
		wave, _ := strconv.Atoi(strings.TrimSpace(cmp.Or(p.want.Annotation("argocd.argoproj.io/sync-wave"), p.want.Annotation("helm.sh/hook-weight"))))
		return wave
	}
	if !slices.ContainsFunc(apps, func(p pair) bool { return waveOf(p) != waveOf(apps[0]) }) {
		return
	}
	var arrivals []arrival
	for _, p := range apps {
		a, known := arrivalOf(p.got)
		if a.app, a.wave = p.want, waveOf(p); known {
			arrivals = append(arrivals, a)
		} else if lastSync(p.got) != nil {
			c.say(report.Blocked, "lost-history", p.want, "its history no longer shows when this revision first synced, so the order of the sync waves is not known").Next =
				"raise spec.revisionHistoryLimit, or keep a receipt from the time of the rollout"
		}
	}
	for _, later := range arrivals {
		result, overtaken := report.Pass, arrival{}
		for _, earlier := range arrivals {
			if gap := earlier.end.Sub(later.start); earlier.wave >= later.wave || gap <= 0 || gap > oneRollout || earlier.upgrade && !later.upgrade {
				continue
			}
			// Two upgrades may have come from two releases.
			if this := map[bool]report.Result{true: report.Warn, false: report.Fail}[earlier.upgrade]; report.Worst(result, this) != result {
				result, overtaken = this, earlier
			}
		}
		if result != report.Pass {
			c.say(result, "wave-order", later.app, "is in sync wave %d, and began at %s, before %s of wave %d finished at %s",
				later.wave, later.start.Format(time.RFC3339), overtaken.app.Name(), overtaken.wave, overtaken.end.Format(time.RFC3339)).Next =
				"give Argo CD a health check for Applications, so that each wave waits for the one before"
		}
	}
}
