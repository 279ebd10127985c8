// Package variantfacts is the variant-facts plugin: can this cluster accept this variant?
package variantfacts

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/releaseproof/releaseproof/internal/cli"
	"github.com/releaseproof/releaseproof/pkg/facts"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// Plugin is "kubectl variant-facts".
var Plugin = cli.Plugin{Name: "variant-facts", New: newRootCommand}

func newRootCommand(env *cli.Env) *cobra.Command {
	return cli.Group(&cobra.Command{
		Use:   "variant-facts",
		Short: "Tell whether a cluster can accept a variant, before anything is applied",
		Long: `Tell whether a cluster can accept a variant, before anything is applied. It only gets and lists.

RECORD is a ConfigHub BaseVariantRecord. check and bindings also take an AICR recipe or a holodeck
Environment.`,
		Example: `  # Check a record's requirements, and what the release's own objects need
  kubectl variant-facts check record.yaml --release oci://registry.example/shop@sha256:…

  # Record a cluster's facts, and check against them anywhere
  kubectl variant-facts snapshot -o yaml > prod.yaml
  kubectl variant-facts check record.yaml --from prod.yaml`,
	},
		newCheckCommand(env), newSnapshotCommand(env), newDiffCommand(env), newDescribeCommand(env), newInspectCommand(env),
		newBindingsCommand(env), newResolveCommand(env))
}

// factSource is the live cluster, or the snapshot that --from names.
type factSource struct {
	session *cli.Session
	cluster *cli.ClusterFlags
	from    string
}

func addFactSource(s *cli.Session, cmd *cobra.Command) *factSource {
	f := &factSource{session: s, cluster: cli.AddClusterFlags(s)}
	cmd.Flags().StringVar(&f.from, "from", "", "use this `snapshot`, ours or AICR's, in place of a cluster")
	return f
}

// namespace is that of -n or of the context. A snapshot has no context.
func (f *factSource) namespace() string {
	if connection, err := f.cluster.Connect(); err == nil && f.from == "" {
		return connection.Namespace
	}
	if f.cluster.Namespace() != "" {
		return f.cluster.Namespace()
	}
	return "default"
}

// snapshot reads the facts. From a live cluster it reads those that the checks need, or with no
// checks all of them.
func (f *factSource) snapshot(ctx context.Context, only ...facts.Check) (*facts.Snapshot, error) {
	if f.from != "" {
		return readSnapshot(f.session, f.from)
	}
	connection, err := f.cluster.Connect()
	if err != nil {
		return nil, err
	}
	return facts.Collect(ctx, connection.Context, connection.Config, only...)
}

func (f *factSource) describe(r *report.Report, snapshot *facts.Snapshot) {
	r.Cluster, r.Inputs.Source, r.Inputs.ObservedAt = &snapshot.Cluster, report.SourceLive, snapshot.RecordedAt
	if f.from != "" {
		r.Inputs.Source = report.SourceSnapshot
		r.Limit("This judges a snapshot, and not the cluster as it is now.")
	}
}

func readSnapshot(s *cli.Session, path string) (*facts.Snapshot, error) {
	data, err := s.ReadFile("snapshot", path)
	if err != nil {
		return nil, err
	}
	return facts.Parse(path, data)
}
