package messages

import "fmt"

// MaxKVWrites is how many writes one [WriteKV] may have.
const MaxKVWrites = 1 << 17

// WriteKV changes many keys, each once (code 21921), for a restore or an import. A server rewrites its
// whole KV for each batch of writes, and these share as few batches as they can. Each is checked, logged
// and audited as a [PutKV] or a [DeleteKV] is. The reply is [*Done] once all are on disk. Otherwise it is
// the first refusal, and any of the others may have been made. Java's name server has no such request.
type WriteKV struct {
	isRequest
	Writes []KVWrite `json:"writes"`
	Token  string    `json:"token,omitempty"` // It counts for all the writes. See [PutKV.Token].
}

// KVWrite is one change of a [WriteKV].
type KVWrite struct {
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
	Value     string `json:"value,omitempty"`
	Deletes   bool   `json:"deletes,omitempty"`
}

// Request returns the request that makes this change alone, with a [PutKV.Token] that may be empty.
func (w KVWrite) Request(token string) Request {
	if w.Deletes {
		return &DeleteKV{Namespace: w.Namespace, Key: w.Key, Token: token}
	}
	return &PutKV{Namespace: w.Namespace, Key: w.Key, Value: w.Value, Token: token}
}

// Check refuses a request that has too many writes, or two for one key. With one token for both, the
// second would be taken for a late copy of the first.
func (r *WriteKV) Check() *Error {
	if len(r.Writes) > MaxKVWrites {
		return ErrFailed.With(fmt.Sprintf("the request has %d writes, and may have %d", len(r.Writes), MaxKVWrites))
	}
	isWritten := make(map[[2]string]bool, len(r.Writes))
	for _, w := range r.Writes {
		key := [2]string{w.Namespace, w.Key}
		if isWritten[key] {
			return ErrFailed.With(fmt.Sprintf("the request writes %.80q of %.80q twice", w.Key, w.Namespace))
		}
		isWritten[key] = true
	}
	return nil
}

// change is only for a refusal, since each write that is made describes itself.
func (r *WriteKV) change(Reply) Change { return audited(AuditImport, "kv", "") }
