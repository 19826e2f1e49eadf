package certs

//nolint:gosec // The key files that people have were made with these.
import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/rc4"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

// OpenSSL uses 2,048 unless told otherwise. This many take a few seconds.
const maxIterations = 10_000_000

var errDamaged = errors.New("it is damaged, or the password is wrong")

// decrypt opens an encrypted PKCS#8 key. The library has only PBES2. The older
// schemes are the ones that RocketMQ's guide and Java's releases have favoured.
func decrypt(encrypted []byte, password string) (der []byte, err error) {
	defer func() {
		if recover() != nil { // The ciphers panic on the wrong lengths that a damaged file can have.
			err = errDamaged
		}
	}()
	var file struct {
		Scheme pkix.AlgorithmIdentifier
		Data   []byte
	}
	if _, err := asn1.Unmarshal(encrypted, &file); err != nil {
		return nil, errDamaged
	}
	var old pbe
	if _, err := asn1.Unmarshal(file.Scheme.Parameters.FullBytes, &old); err != nil {
		key, err := pkcs8.ParsePKCS8PrivateKey(encrypted, []byte(password))
		if err != nil {
			return nil, err
		}
		return x509.MarshalPKCS8PrivateKey(key)
	}
	if old.Iterations > maxIterations {
		return nil, fmt.Errorf("it has more than %d iterations", maxIterations)
	}
	if err := old.decrypt(file.Scheme.Algorithm.String(), password, file.Data); err != nil {
		return nil, err
	}
	var key asn1.RawValue // It ends before any padding.
	if _, err := asn1.Unmarshal(file.Data, &key); err != nil {
		return nil, errDamaged
	}
	if _, err := x509.ParsePKCS8PrivateKey(key.FullBytes); err != nil {
		return nil, errDamaged
	}
	return key.FullBytes, nil
}

// pbe is the parameters of the schemes before PBES2.
type pbe struct {
	Salt       []byte
	Iterations int
}

// decrypt works in place. The comments have the names that openssl's -v1 takes.
//
//nolint:gosec // As above.
func (p pbe) decrypt(scheme, password string, data []byte) error {
	const forKey, forIV = 1, 2
	var key, iv []byte
	switch scheme {
	case "1.2.840.113549.1.12.1.1": // PBE-SHA1-RC4-128
		stream, err := rc4.NewCipher(p.pkcs12Key(password, forKey, 16))
		if err == nil {
			stream.XORKeyStream(data, data)
		}
		return err
	case "1.2.840.113549.1.12.1.3": // PBE-SHA1-3DES
		key, iv = p.pkcs12Key(password, forKey, 24), p.pkcs12Key(password, forIV, 8)
	case "1.2.840.113549.1.5.3": // PBE-MD5-DES, the default before OpenSSL 1.1
		sum := md5.Sum(append([]byte(password), p.Salt...))
		for range p.Iterations - 1 {
			sum = md5.Sum(sum[:])
		}
		key, iv = bytes.Repeat(sum[:8], 3), sum[8:] // Triple DES with one key is DES.
	default:
		return fmt.Errorf("its scheme %s is not supported", scheme)
	}
	block, err := des.NewTripleDESCipher(key)
	if err == nil {
		cipher.NewCBCDecrypter(block, iv).CryptBlocks(data, data)
	}
	return err
}

// pkcs12Key is the derivation of RFC 7292, appendix B.2, with SHA-1.
//
//nolint:gosec // As above.
func (p pbe) pkcs12Key(password string, purpose byte, size int) (key []byte) {
	const block = sha1.BlockSize
	wholeBlocks := func(data []byte) []byte { return bytes.Repeat(data, block)[:(len(data)+block-1)/block*block] }
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(wholeBlocks([]byte{purpose}), wholeBlocks(p.Salt), wholeBlocks(wide))
	for len(key) < size {
		sum := sha1.Sum(input)
		for range p.Iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		key = append(key, sum[:]...)
		for number := range slices.Chunk(input[block:], block) { // Each grows by the repeated sum, and one.
			for i, carry := block-1, 1; i >= 0; i-- {
				carry += int(number[i]) + int(sum[i%len(sum)])
				number[i], carry = byte(carry), carry>>8
			}
		}
	}
	return key[:size]
}
