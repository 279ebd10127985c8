package fleet

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/releaseproof/releaseproof/pkg/report"
)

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
