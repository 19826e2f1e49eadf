package load

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
)

// dialMaybeTLS returns a connection for small replies. Like RocketMQ's clients by default, it
// accepts any certificate.
func dialMaybeTLS(ctx context.Context, addr string, useTLS bool) (*conn, error) {
	c, err := dial(ctx, addr, smallBuffer)
	if err != nil || !useTLS {
		return c, err
	}
	session := tls.Client(c.Conn, &tls.Config{InsecureSkipVerify: true})
	if err := session.HandshakeContext(ctx); err != nil {
		c.close()
		return nil, err
	}
	c.Conn = session
	c.in.Reset(session)
	return c, nil
}

func selfSigned() (*tls.Config, error) {
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if keyErr != nil {
		return nil, keyErr
	}
	template := &x509.Certificate{}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, err
}

// acceptMaybeTLS lets the floor take TLS on its one port, as the name servers do.
func acceptMaybeTLS(socket net.Conn, config *tls.Config) net.Conn {
	const tlsHandshake, smallestBuffer = 0x16, 16
	peeked := peekedConn{socket, bufio.NewReaderSize(socket, smallestBuffer)}
	if first, err := peeked.in.Peek(1); err == nil && first[0] == tlsHandshake {
		return tls.Server(peeked, config)
	}
	return peeked
}

// peekedConn is a connection whose first bytes are in a buffer. Later reads are larger than the
// buffer, and so go past it.
type peekedConn struct {
	net.Conn
	in *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.in.Read(p) }
