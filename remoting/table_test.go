package remoting_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

func bare(code int64) func(*wire.Frame) { return func(f *wire.Frame) { f.Code = code } }

func TestEveryCodeAgainstEveryRole(t *testing.T) {
	const unknownCode = 9999
	needs := map[int64]messages.Role{unknownCode: messages.RoleLookup, 105: messages.RoleLookup}
	for role, codes := range map[messages.Role][]int64{
		messages.RoleRead: {
			101, 106, 206, 219, 224, 304, 311, 312, 313, 901, 21901, 21902, 21903, 21904, 21909, 21910, 21911, 21912,
			21913, 21914,
		},
		messages.RoleBroker: {103, 104, 217, 322, 904},
		messages.RoleAdmin:  {100, 102, 205, 216, 318, 319, 327},
	} {
		for _, code := range codes {
			needs[code] = role
		}
	}
	for _, entry := range protocol.Entries() {
		if _, isListed := needs[entry.Code]; !isListed { // A test of package messages pins its role.
			needs[entry.Code] = entry.Role
		}
	}
	for role := range messages.RoleAdmin + 1 {
		for proof, rules := range map[string]string{
			"anonymous": "anonymous=" + role.String(),
			"address":   "network.n.cidr=127.0.0.1\nnetwork.n.role=" + role.String(),
			"signature": "key.k.secret=s\nkey.k.role=" + role.String(),
		} {
			p := start(t, setup{
				pipes: true, settings: []string{"accessFile=" + writeFile(t, "access", rules)},
			}).connect()
			for code, needed := range needs {
				got := messages.Code(p.ask(&messages.GetClusters{}, bare(code), signed("k", "s")).Code)
				require.Equal(t, role < needed, got == messages.ErrDenied,
					"request %d with the role %v by %s", code, role, proof)
				require.Equal(t, role >= needed && code == unknownCode, got == messages.ErrUnsupported, code)
			}
		}
	}
}
