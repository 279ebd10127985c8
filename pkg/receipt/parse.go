package receipt

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
)

// A line as Sign writes it is these four texts, around the hint, payload and signature in base64.
const (
	lineOpening     = `{"mediaType":"` + bundleType + `","verificationMaterial":{"publicKey":{"hint":"`
	beforePayload   = `"}},"dsseEnvelope":{"payload":"`
	beforeSignature = `","payloadType":"` + payloadType + `","signatures":[{"sig":"`
	lineClosing     = `"}]}}`
)

func parseLine(line []byte) (*Receipt, *bundle, error) {
	b := ownBundle(line)
	if b == nil {
		b = &bundle{}
		if json.Unmarshal(line, b) != nil || b.MediaType != bundleType ||
			b.Envelope.PayloadType != payloadType || len(b.Envelope.Signatures) != 1 {
			return nil, nil, errors.New("it is no Sigstore bundle with one signature")
		}
	}
	s, err := parseStatement(b.Envelope.Payload)
	if err != nil || s.Type != statementType || s.Predicate.Sequence < 1 ||
		s.PredicateType != TypeReceipt && s.PredicateType != TypeApproval {
		return nil, nil, errors.New("its payload is no releaseproof receipt")
	}
	return s.receipt(b.Envelope.Payload), b, nil
}

// ownBundle reads a line that is exactly as Sign wrote it, and returns nil for any other. Reading
// a line as JSON costs as much as checking its signature.
func ownBundle(line []byte) *bundle {
	rest, opens := bytes.CutPrefix(line, []byte(lineOpening))
	// The base64 decoder skips line ends, which JSON forbids in a string.
	if !opens || bytes.IndexByte(rest, '\r') >= 0 || bytes.IndexByte(rest, '\n') >= 0 {
		return nil
	}
	var fields [3][]byte
	for i, following := range []string{beforePayload, beforeSignature, lineClosing} {
		end := bytes.IndexByte(rest, '"')
		if end < 0 || !bytes.HasPrefix(rest[end:], []byte(following)) {
			return nil
		}
		var err error
		if fields[i], err = base64.StdEncoding.AppendDecode(nil, rest[:end]); err != nil {
			return nil
		}
		rest = rest[end+len(following):]
	}
	if len(rest) > 0 {
		return nil
	}
	b := &bundle{}
	b.Envelope.Payload, b.Envelope.Signatures = fields[1], []dsseSignature{{fields[2]}}
	return b
}

// parseStatement scans the report once, where it comes last as Sign writes it. json.Unmarshal
// would scan it twice, and it is most of the statement.
func parseStatement(payload []byte) (s statement, err error) {
	const key, placeholder, closing = `,"report":`, `"cut"`, "}}"
	head, rest, _ := bytes.Cut(payload, []byte(key))
	if report, last := bytes.CutSuffix(rest, []byte(closing)); last && !bytes.Contains(head, []byte(placeholder)) && json.Valid(report) {
		if json.Unmarshal([]byte(string(head)+key+placeholder+closing), &s) == nil && string(s.Predicate.Report) == placeholder {
			s.Predicate.Report = report
			return s, nil
		}
	}
	s = statement{}
	err = json.Unmarshal(payload, &s)
	return s, err
}
