package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/delivery"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// member is one cluster of a wave.
type member struct {
	name string
	// context is empty for a cluster that is reached through its registration.
	context      string
	wave         int
	registration *delivery.Registration
}

// members lists the plan's clusters, in its order.
func (f *Fleet) members(ctx context.Context, management *cluster.View) ([]member, error) {
	var registered []delivery.Registration
	var unread error
	if management != nil {
		if err := management.Settle(ctx, func(view *cluster.View) { registered, unread = delivery.Registered(view) }); err != nil {
			return nil, err
		}
	}
	var all []member
	for i, w := range f.Plan.Spec.Waves {
		for _, name := range w.Contexts {
			m := member{name: name, context: cmp.Or(f.Plan.contextOf[name], name), wave: i}
			if at := slices.IndexFunc(registered, func(r delivery.Registration) bool { return r.Name == name }); at >= 0 {
				m.registration = &registered[at]
			}
			all = append(all, m)
		}
		if w.ClusterSelector == nil {
			continue
		}
		if unread != nil {
			return nil, fmt.Errorf("the clusters of wave %d cannot be selected: on %s, %w; use a login that may list them", i+1, management.Context, unread)
		}
		selected, _ := delivery.Select(registered, w.ClusterSelector)
		if len(selected) == 0 {
			return nil, fmt.Errorf("the clusterSelector of wave %d (%s) matches none of the %s on %s; check it against their labels",
				i+1, w.Environment, report.Count(len(registered), "registered cluster"), management.Context)
		}
		for _, r := range selected {
			all = append(all, member{name: r.Name, wave: i, registration: &r})
		}
	}
	return all, checkOnce(all)
}

func checkOnce(members []member) error {
	waves := map[string]int{}
	for _, m := range members {
		for _, name := range slices.Compact([]string{m.name, cmp.Or(m.context, m.name)}) {
			if first, twice := waves[name]; twice && first == m.wave {
				return fmt.Errorf("cluster %s is twice in wave %d; name it once", name, first+1)
			} else if twice {
				return fmt.Errorf("cluster %s is in two waves, %d and %d; keep it in one", name, first+1, m.wave+1)
			}
			waves[name] = m.wave
		}
	}
	return nil
}

// maxShards is Kubernetes' own limit on an Indexed Job.
const maxShards = 100_000

// ParseShard reads "I/N", or "N" with the index that an Indexed Job gives its pod.
func ParseShard(text, jobIndex string) (*report.Shard, error) {
	if text == "" {
		return nil, nil
	}
	index, count, hasIndex := strings.Cut(text, "/")
	if !hasIndex {
		index, count = "", text
	}
	i, indexErr := strconv.Atoi(cmp.Or(index, jobIndex))
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 0 || i >= n || n > maxShards {
		return nil, fmt.Errorf("--shard %q is no shard; write I/N with I from 0 to N-1, or N alone where JOB_COMPLETION_INDEX is set", text)
	}
	return &report.Shard{Index: i, Count: n}, nil
}

// inShard deals the plan's clusters out in turn, so that each wave is spread evenly.
func inShard(position int, shard *report.Shard) bool {
	return shard == nil || position%shard.Count == shard.Index
}
