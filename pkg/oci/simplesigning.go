package oci

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	containerv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/sigstore/cosign/v2/pkg/cosign"
	cosignbundle "github.com/sigstore/cosign/v2/pkg/cosign/bundle"
	"github.com/sigstore/cosign/v2/pkg/oci/static"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature/payload"
)

// verifySimple checks a signature in the format that cosign keeps under a .sig tag.
func (v *Verifier) verifySimple(ctx context.Context, signed []byte, annotations map[string]string, digest string) (Signature, error) {
	var claim payload.SimpleContainerImage
	if json.Unmarshal(signed, &claim) != nil || claim.Critical.Type != payload.CosignSignatureType ||
		claim.Critical.Image.DockerManifestDigest != digest {
		return Signature{}, errNoSignature
	}
	sig, err := base64.StdEncoding.DecodeString(annotations[static.SignatureAnnotationKey])
	if err != nil {
		return Signature{}, errNoSignature
	}
	found, err := v.verifyWithKeys(sig, signed)
	if err == nil || len(v.identities) == 0 || annotations[static.CertificateAnnotationKey] == "" {
		return found, err
	}
	return v.verifySimpleKeyless(ctx, signed, annotations, digest)
}

func (v *Verifier) verifySimpleKeyless(ctx context.Context, signed []byte, annotations map[string]string, digest string) (Signature, error) {
	material, err := v.trustedRoot()
	if err != nil {
		return Signature{}, err
	}
	parts := []static.Option{static.WithCertChain(
		[]byte(annotations[static.CertificateAnnotationKey]), []byte(annotations[static.ChainAnnotationKey]))}
	var entry cosignbundle.RekorBundle
	if json.Unmarshal([]byte(annotations[static.BundleAnnotationKey]), &entry) == nil {
		// cosign asserts this type without a check.
		if _, isText := entry.Payload.Body.(string); !isText {
			return Signature{}, errors.New("its transparency log entry is malformed")
		}
		parts = append(parts, static.WithBundle(&entry))
	}
	var timestamp cosignbundle.RFC3161Timestamp
	stamped := json.Unmarshal([]byte(annotations[static.RFC3161TimestampAnnotationKey]), &timestamp) == nil &&
		len(material.TimestampingAuthorities()) > 0
	if stamped {
		parts = append(parts, static.WithRFC3161Timestamp(&timestamp))
	}
	sig, err := static.NewSignature(signed, annotations[static.SignatureAnnotationKey], parts...)
	if err != nil {
		return Signature{}, err
	}
	check := &cosign.CheckOpts{
		TrustedMaterial: material, Offline: true, ClaimVerifier: cosign.SimpleClaimVerifier,
		IgnoreSCT: len(material.CTLogs()) == 0, IgnoreTlog: len(material.RekorLogs()) == 0, UseSignedTimestamps: stamped,
	}
	for _, id := range v.identities {
		check.Identities = append(check.Identities, cosign.Identity{
			Subject: id.Subject, SubjectRegExp: id.SubjectRegexp, Issuer: id.Issuer, IssuerRegExp: id.IssuerRegexp,
		})
	}
	hash := containerv1.Hash{Algorithm: "sha256", Hex: strings.TrimPrefix(digest, "sha256:")}
	if _, err := cosign.VerifyImageSignature(ctx, sig, hash, check); err != nil {
		return Signature{}, err
	}
	certificate, err := sig.Cert()
	if err != nil {
		return Signature{}, fmt.Errorf("its certificate: %w", err)
	}
	issuer := (&cosign.CertExtensions{Cert: certificate}).GetIssuer()
	return keylessSignature(strings.Join(cryptoutils.GetSubjectAlternateNames(certificate), ", "), issuer), nil
}
