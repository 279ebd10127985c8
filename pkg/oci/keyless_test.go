package oci_test

import (
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/releaseproof/releaseproof/pkg/oci"
)

var publisher = oci.Identity{Subject: "ci@example.com", Issuer: "https://issuer.example"}

// sigstore signs as the publisher, with an in-process authority, timestamps and transparency log.
type sigstore struct {
	*ca.VirtualSigstore
	certificate []byte
	pem         []byte
	key         crypto.Signer
}

func newSigstore() sigstore {
	virtual := must(ca.NewVirtualSigstore())
	certificate, key, err := virtual.GenerateLeafCert(publisher.Subject, publisher.Issuer)
	return sigstore{virtual, must(certificate, err).Raw, must(cryptoutils.MarshalCertificateToPEM(certificate)), key.(crypto.Signer)}
}

// root names no certificate log, since the in-process authority uses none.
func (s sigstore) root(withLog bool) []byte {
	if withLog {
		return s.rootOf(s.RekorLogs(), nil)
	}
	return s.rootOf(nil, nil)
}

func (s sigstore) rootOf(logs, ctLogs map[string]*root.TransparencyLog) []byte {
	for _, named := range []map[string]*root.TransparencyLog{logs, ctLogs} {
		for id, log := range named {
			log.ID = must(hex.DecodeString(id))
		}
	}
	return must(json.Marshal(must(root.NewTrustedRoot(root.TrustedRootMediaType01, s.FulcioCertificateAuthorities(), ctLogs, s.TimestampingAuthorities(), logs))))
}

// record enters a body in the log, and returns the entry and its signed timestamp.
func (s sigstore) record(body string, at time.Time) (tlog.RekorPayload, []byte) {
	entry := tlog.RekorPayload{Body: encoded([]byte(body)), IntegratedTime: at.Unix(), LogID: must(s.RekorLogID())}
	return entry, must(s.RekorSignPayload(entry))
}

func (s sigstore) bundle(predicateType, digest string, logged bool) []byte {
	payload := statement(predicateType, digest)
	signature := signStatement(s.key, payload)
	signed, entries := envelope(payload, signature), ""
	if logged {
		body := fmt.Sprintf(`{"apiVersion":"0.0.1","kind":"dsse","spec":{"envelopeHash":{"algorithm":"sha256","value":"%x"},`+
			`"payloadHash":{"algorithm":"sha256","value":"%x"},"signatures":[{"signature":%q,"verifier":%q}]}}`,
			sha256.Sum256([]byte(signed)), sha256.Sum256(payload), encoded(signature), encoded(s.pem))
		entry, promise := s.record(body, time.Now())
		proof := must(s.GetInclusionProof([]byte(body)))
		entries = fmt.Sprintf(`{"logIndex":"0","logId":{"keyId":%q},"kindVersion":{"kind":"dsse","version":"0.0.1"},"integratedTime":"%d",`+
			`"inclusionPromise":{"signedEntryTimestamp":%q},"canonicalizedBody":%q,`+
			`"inclusionProof":{"logIndex":"0","treeSize":"1","rootHash":%q,"checkpoint":{"envelope":%q}}}`,
			encoded(must(hex.DecodeString(entry.LogID))), entry.IntegratedTime, encoded(promise), entry.Body,
			encoded(must(hex.DecodeString(*proof.RootHash))), *proof.Checkpoint)
	}
	return bundleOf(fmt.Sprintf(`{"certificate":{"rawBytes":%q},"tlogEntries":[%s],"timestampVerificationData":{"rfc3161Timestamps":[{"signedTimestamp":%q}]}}`,
		encoded(s.certificate), entries, encoded(must(s.TimestampResponse(signature)))), signed)
}

// plainEntry is a log entry as cosign keeps it beside a signature that is no bundle.
func (s sigstore) plainEntry(message, signature []byte, at time.Time) string {
	entry, promise := s.record(fmt.Sprintf(`{"apiVersion":"0.0.1","kind":"hashedrekord","spec":{"data":{"hash":{"algorithm":"sha256","value":"%x"}},`+
		`"signature":{"content":%q,"publicKey":{"content":%q}}}}`, sha256.Sum256(message), encoded(signature), encoded(s.pem)), at)
	return fmt.Sprintf(`{"SignedEntryTimestamp":%q,"Payload":%s}`, encoded(promise), must(json.Marshal(entry)))
}

func (s sigstore) blobBundle(content []byte) []byte {
	signature := sign(s.key, content)
	return fmt.Appendf(nil, `{"base64Signature":%q,"cert":%q,"rekorBundle":%s}`, encoded(signature), encoded(s.pem), s.plainEntry(content, signature, time.Now()))
}

func TestKeylessSignatures(t *testing.T) {
	r, s := newRig(t), newSigstore()
	asBundle := func(name, predicateType string, logged bool) oci.Reference {
		ref := r.release(name)
		r.attachBundle(ref, s.bundle(predicateType, ref.Digest, logged))
		return ref
	}
	asTag := func(name string, loggedAt time.Time) oci.Reference {
		ref := r.release(name)
		payload := simplePayload(ref.Digest)
		signature, annotations := sign(s.key, payload), map[string]string{"certificate": string(s.pem)}
		if !loggedAt.IsZero() {
			annotations["bundle"] = s.plainEntry(payload, signature, loggedAt)
		}
		r.attachSimple(ref, payload, signature, annotations)
		return ref
	}
	verifier := func(id oci.Identity, root []byte) *oci.Verifier {
		return must(oci.NewVerifier(oci.Trust{Identities: []oci.Identity{id}, Root: root}))
	}
	own := s.root(true)
	bundle, tag := asBundle("bundle", signPredicate, true), asTag("tag", time.Now())
	for name, c := range map[string]struct {
		verifier *oci.Verifier
		want     string
	}{
		"the publisher":                 {verifier(publisher, own), signed},
		"by patterns":                   {verifier(oci.Identity{SubjectRegexp: `@example\.com$`, IssuerRegexp: "^https://issuer"}, own), signed},
		"another subject":               {verifier(oci.Identity{Subject: "ci@example.co", Issuer: publisher.Issuer}, own), untrusted},
		"another issuer":                {verifier(oci.Identity{Subject: publisher.Subject, Issuer: "https://other.example"}, own), untrusted},
		"another authority":             {verifier(publisher, newSigstore().root(false)), untrusted},
		"a certificate log is required": {verifier(publisher, s.rootOf(s.RekorLogs(), s.CTLogs())), untrusted},
		"only keys are named":           {trusting(newKey().Public()), untrusted},
	} {
		t.Run(name, func(t *testing.T) {
			wantAnswer(t, c.verifier, bundle, c.want)
			wantAnswer(t, c.verifier, tag, c.want)
			if found, err := c.verifier.VerifyBlob(s.blobBundle([]byte(settings)), []byte(settings)); answerOf(found, err) != c.want {
				t.Errorf("a detached bundle gave %v, want %s", err, c.want)
			}
		})
	}

	v, unlogged := verifier(publisher, own), asBundle("unlogged-bundle", signPredicate, false)
	wantAnswer(t, v, unlogged, untrusted)
	wantAnswer(t, verifier(publisher, s.root(false)), unlogged, signed)
	wantAnswer(t, v, asTag("unlogged-tag", time.Time{}), untrusted)
	wantAnswer(t, v, asTag("logged-after-expiry", time.Now().Add(30*time.Minute)), untrusted)
	wantAnswer(t, v, asBundle("attested", "https://slsa.dev/provenance/v1", true), unsigned)
	if got := answerOf(v.VerifyBlob(s.blobBundle([]byte(settings)), []byte("other"))); got == signed {
		t.Error("a detached bundle verified other content")
	}
	for _, ref := range []oci.Reference{bundle, tag} {
		if found, _ := v.Verify(t.Context(), open(t, ref)); !strings.HasPrefix(found.Signer, publisher.Subject+" (issuer "+publisher.Issuer) {
			t.Errorf("%s: the signer is %q", ref, found.Signer)
		}
	}
}
