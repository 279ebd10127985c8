package facts

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"

	"github.com/releaseproof/releaseproof/internal/manifest"
)

// certificates holds the parsed certificates of Secrets, by namespace and name, while a snapshot is
// made. Only what they say is recorded.
type certificates map[string]map[string][]*x509.Certificate

const maxChain = 16

func (c certificates) add(at part, secret manifest.Object) {
	var chain []*x509.Certificate
	for _, key := range []string{"tls.crt", "ca.crt"} {
		data, _ := base64.StdEncoding.DecodeString(secret.Str("data", key))
		for block, rest := pem.Decode(data); block != nil && len(chain) < maxChain; block, rest = pem.Decode(rest) {
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
				chain = append(chain, certificate)
			}
		}
	}
	if len(chain) == 0 {
		return
	}
	if c[at.namespace] == nil {
		c[at.namespace] = map[string][]*x509.Certificate{}
	}
	c[at.namespace][at.name] = chain
}

func (c certificates) describe(at part) *Certificate {
	chain := c[at.namespace][at.name]
	if at.kind != kindSecret || chain == nil {
		return nil
	}
	described := &Certificate{DNSNames: slices.Sorted(slices.Values(chain[0].DNSNames)), NotAfter: chain[0].NotAfter.UTC()}
	// The leaf, and the intermediates that follow from it.
	linked := 1
	for linked < len(chain) && signs(chain[linked], chain[linked-1]) {
		linked++
	}
	for name, authorities := range c[at.namespace] {
		if slices.ContainsFunc(authorities, func(ca *x509.Certificate) bool {
			return slices.ContainsFunc(chain[:linked], func(link *x509.Certificate) bool { return signs(ca, link) })
		}) {
			described.SignedBy = append(described.SignedBy, name)
		}
	}
	slices.Sort(described.SignedBy)
	return described
}

func signs(ca, certificate *x509.Certificate) bool {
	return bytes.Equal(ca.RawSubject, certificate.RawIssuer) && certificate.CheckSignatureFrom(ca) == nil
}
