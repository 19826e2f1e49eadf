package persistence

import "time"

// SaveAudit stores an encoded audit trail. It is kept wherever routes are, but may be
// saved by another goroutine.
func (s *Store) SaveAudit(payload []byte, now time.Time) error {
	return s.saveOfPort(auditName, seal(auditMagic, now, payload))
}

// LoadAudit is [Store.LoadRoutes] for what SaveAudit stored, of any age.
func (s *Store) LoadAudit(restore func(payload []byte) error) error {
	return s.loadOfPort(auditName, func(file []byte) error {
		payload, _, err := unseal(auditMagic, file)
		if err != nil {
			return err
		}
		return restore(payload)
	})
}
