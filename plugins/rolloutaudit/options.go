package rolloutaudit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/releaseproof/releaseproof/internal/allow"
	"github.com/releaseproof/releaseproof/internal/audit"
	"github.com/releaseproof/releaseproof/internal/cli"
	"github.com/releaseproof/releaseproof/internal/cluster"
	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/internal/release"
	"github.com/releaseproof/releaseproof/pkg/oci"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// imageLookupTimeout keeps a slow image registry from holding up an audit.
const imageLookupTimeout = 15 * time.Second

// options is what every command that compares a cluster with a release shares.
type options struct {
	*cli.Session
	source  *cli.ReleaseFlags
	cluster *cli.ClusterFlags
	audit   audit.Options

	allowPath string
	loader    *release.Loader
}

func newOptions(env *cli.Env, cmd *cobra.Command, ownFormats ...string) *options {
	o := &options{Session: cli.Judging(env, cmd, ownFormats...)}
	o.source, o.cluster = cli.AddReleaseFlags(o.Session).WithApproval(), cli.AddClusterFlags(o.Session)
	flags := cmd.Flags()
	flags.StringVar(&o.allowPath, "allow", "", "accept the differences and causes in this `file`")
	flags.StringSliceVar(&o.audit.OnlyNamespaces, "only-namespace", nil, "look at these `namespaces` alone")
	flags.StringSliceVar(&o.audit.ExcludeKinds, "exclude-kinds", nil, "leave out these `kinds`")
	_ = cmd.RegisterFlagCompletionFunc("only-namespace", o.cluster.CompleteNamespaces)
	return o
}

// addCheckFlags adds the flags that matter only where checks beyond drift run.
func (o *options) addCheckFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&o.audit.Skip, "skip", nil, "skip these `checks`: "+strings.Join(audit.Checks, ", "))
	flags.StringSliceVar(&o.audit.OwnNamespaces, "own-namespace", nil, "fail on anything else in these `namespaces`")
	cli.Complete(cmd, "skip", audit.Checks...)
	_ = cmd.RegisterFlagCompletionFunc("own-namespace", o.cluster.CompleteNamespaces)
}

// begin checks the flags.
func (o *options) begin(ctx context.Context) error {
	if err := o.Begin(ctx); err != nil {
		return err
	}
	for _, check := range o.audit.Skip {
		if !slices.Contains(audit.Checks, check) {
			return fmt.Errorf("--skip %q is no check that can be skipped; %s", check, manifest.Suggest(check, audit.Checks))
		}
	}
	return nil
}

// forEnvironment returns the loader and the audit's options, with an environment's settings applied.
func (o *options) forEnvironment(ctx context.Context, environment string) (*release.Loader, audit.Options, error) {
	settings, err := o.Settings(environment)
	if err != nil {
		return nil, o.audit, err
	}
	options, allowPath := o.audit, o.allowPath
	if settings != nil {
		if allowPath != "" {
			return nil, options, errors.New("with a config file, only its own allow file counts; drop --allow")
		}
		allowPath = settings.Allow
	}
	if options.Allow, err = cli.ReadOptional(o.Session, "allow", allowPath, allow.Parse); err != nil {
		return nil, options, err
	}
	loader, err := o.source.LoaderFor(ctx, environment)
	return loader, options, err
}

// beginOne is begin, for a command that is about one environment.
func (o *options) beginOne(ctx context.Context) (err error) {
	if err = o.begin(ctx); err == nil {
		o.loader, o.audit, err = o.forEnvironment(ctx, o.Environment)
	}
	return err
}

// observer returns a function that takes a fresh view of a cluster each time.
func (o *options) observer(connection cli.Connection) (func(context.Context) (*cluster.View, error), error) {
	client, err := connection.Client()
	return func(ctx context.Context) (*cluster.View, error) {
		view, err := client.Observe(ctx)
		if err == nil {
			view.ResolveImage = o.resolveImage
		}
		return view, err
	}, err
}

func (o *options) resolveImage(ctx context.Context, image string) ([]string, error) {
	ref, err := oci.ParseImage(image)
	if err != nil {
		return nil, err
	}
	registry, err := o.source.Client(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, imageLookupTimeout)
	defer cancel()
	return registry.ImageDigests(ctx, ref)
}

// finish records and prints a report, or prints the allow file that would accept its findings.
func (o *options) finish(ctx context.Context, r *report.Report) error {
	if o.Format() != "allow" {
		return o.Finish(ctx, r)
	}
	if err := o.Record(ctx, r); err != nil {
		return err
	}
	draft, err := allow.Draft(r)
	if err == nil {
		_, err = o.Out.Write(draft)
	}
	if err != nil {
		return err
	}
	return cli.Exit(r.Result)
}
