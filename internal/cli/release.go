package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/internal/release"
	"github.com/releaseproof/releaseproof/internal/trust"
	"github.com/releaseproof/releaseproof/pkg/oci"
)

// ReleaseHelp explains the RELEASE argument.
const ReleaseHelp = `RELEASE is oci://host/repository@sha256:… or :tag, oci-layout://FOLDER@sha256:… or :tag, a file or
folder of manifests, or "-" for manifests or another command's JSON report on standard input.

Exit codes: 0 pass, 1 fail, 2 no verdict, 3 blocked (something could not be checked).`

// ReleaseFlags say how to reach a release, and whose signature it needs.
type ReleaseFlags struct {
	*RegistryFlags
	session     *Session
	keys        []string
	identity    oci.Identity
	trustedRoot string
	bundle      string
}

// AddReleaseFlags adds the registry and signature flags to a command.
func AddReleaseFlags(s *Session) *ReleaseFlags {
	f := &ReleaseFlags{RegistryFlags: AddRegistryFlags(s), session: s}
	flags := s.cmd.Flags()
	flags.StringArrayVar(&f.keys, "key", nil, "require a signature by this public `key`, or by any of several")
	flags.StringVar(&f.identity.Subject, "certificate-identity", "", "require a keyless signature by this `identity`")
	flags.StringVar(&f.identity.SubjectRegexp, "certificate-identity-regexp", "", "the same, as a regular `expression`")
	flags.StringVar(&f.identity.Issuer, "certificate-oidc-issuer", "", "the `issuer` of that identity")
	flags.StringVar(&f.identity.IssuerRegexp, "certificate-oidc-issuer-regexp", "", "the same, as a regular `expression`")
	flags.StringVar(&f.trustedRoot, "trusted-root", "", "a Sigstore trusted_root.json `file`, in place of the public one")
	flags.StringVar(&f.bundle, "bundle", "", "a detached Sigstore bundle `file`, in place of the registry's signatures")
	return f
}

// Loader loads the keys, and returns a loader that applies them.
func (f *ReleaseFlags) Loader(ctx context.Context) (*release.Loader, error) {
	client, err := f.Client()
	if err != nil {
		return nil, err
	}
	loader := &release.Loader{Registry: client, Stdin: f.session.In}
	var trusted oci.Trust
	if trusted.Keys, err = trust.LoadPublicKeys(ctx, f.keys); err != nil {
		return nil, err
	}
	loader.Inputs.TrustedKeys = trust.Fingerprints(trusted.Keys)
	if id := f.identity; id != (oci.Identity{}) {
		trusted.Identities = []oci.Identity{id}
		loader.Inputs.TrustedIdentities = []string{cmp.Or(id.Subject, id.SubjectRegexp) + " (issuer " + cmp.Or(id.Issuer, id.IssuerRegexp) + ")"}
	}
	if len(trusted.Keys)+len(trusted.Identities) == 0 {
		if f.bundle != "" || f.trustedRoot != "" {
			return nil, errors.New("--bundle and --trusted-root do not say whom to trust; pass --key, or --certificate-identity and its issuer")
		}
		return loader, nil
	}
	if trusted.Root, err = f.readText("trusted-root", f.trustedRoot); err != nil {
		return nil, err
	}
	if loader.Bundle, err = f.readText("bundle", f.bundle); err != nil {
		return nil, err
	}
	loader.Verifier, err = oci.NewVerifier(trusted)
	return loader, err
}

func (f *ReleaseFlags) readText(role, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := f.session.ReadFile(role, path)
	return append([]byte{}, manifest.Text(data)...), err
}

// Load loads one release.
func (f *ReleaseFlags) Load(ctx context.Context, argument string) (*release.Release, error) {
	loader, err := f.Loader(ctx)
	if err != nil {
		return nil, err
	}
	return loader.Load(ctx, argument)
}

// AsksForTrust reports whether any flag asks for a release to be signed or approved.
func (f *ReleaseFlags) AsksForTrust() bool {
	return len(f.keys) > 0 || f.identity != oci.Identity{} || f.bundle != ""
}
