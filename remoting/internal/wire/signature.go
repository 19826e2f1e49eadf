package wire

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // RocketMQ's signatures are HMAC-SHA1.
	"encoding/base64"
	"maps"
	"slices"
)

const (
	accessKeyField = "AccessKey"
	signatureField = "Signature"
)

// Sign adds credentials to a frame whose other fields and body are final.
func (f *Frame) Sign(accessKey, secret string) {
	f.Fields.Add(accessKeyField, accessKey)
	f.Fields.Add(signatureField, f.signature(secret))
}

// AccessKey returns the key that the sender claims, or "".
func (f *Frame) AccessKey() string { return f.Fields.Get(accessKeyField) }

// SignedWith reports, in constant time, whether f was signed with secret. The keys in unsigned name fields
// that the sender added after signing.
func (f *Frame) SignedWith(secret string, unsigned ...string) bool {
	return hmac.Equal([]byte(f.Fields.Get(signatureField)), []byte(f.signature(secret, unsigned...)))
}

// signature covers the fields' values, in key order, and then the body.
func (f *Frame) signature(secret string, unsigned ...string) string {
	values := make(map[string]string, len(f.Fields))
	for _, field := range f.Fields {
		values[field.Key] = field.Value
	}
	delete(values, signatureField)
	for _, key := range unsigned {
		delete(values, key)
	}
	mac := hmac.New(sha1.New, []byte(secret))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		mac.Write([]byte(values[key]))
	}
	mac.Write(f.Body)
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
