package persistence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/actor-namesrv/namesrv/persistence/internal/atomicfile"
)

const javaShape = `{"configTable":{"namespace":{"key":"value"}}}`

// javaTable has the values by namespace and key.
type javaTable map[string]map[string]json.RawMessage

// ParseJavaKV reads the content of a kvConfig.json, as Java's name server or a
// text editor saved it.
func ParseJavaKV(data []byte) (KV, error) {
	text, err := exportText(data)
	if err != nil {
		return nil, err
	}
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return nil, fmt.Errorf("line %d is not UTF-8; convert the file, as with iconv -f GBK -t UTF-8",
				lineAt(text, i))
		}
	}
	var members map[string]json.RawMessage
	err = json.Unmarshal([]byte(text), &members)
	var table javaTable
	isEmptyObject := members != nil && len(members) == 0
	if err != nil || !isEmptyObject && json.Unmarshal(members["configTable"], &table) != nil {
		return nil, explainJavaKV(text)
	}
	kv := KV{}
	for namespace, values := range table {
		kv[namespace] = map[string]string{}
		for key, raw := range values {
			value := string(raw) // Java reads a bare number or boolean as its text.
			switch raw[0] {
			case 'n':
				continue
			case '{', '[':
				return nil, explainJavaKV(text)
			case '"':
				if err := json.Unmarshal(raw, &value); err != nil {
					return nil, err
				}
			}
			kv[namespace][key] = value
		}
	}
	return kv, nil
}

// explainJavaKV says what is wrong in a file. It is not run on a good one, since that may be large.
func explainJavaKV(text string) error {
	type javaFile struct {
		ConfigTable javaTable `json:"configTable"`
	}
	if err := checkJSON[javaFile](text, lenient); err != nil {
		return err
	}
	return errors.New("it is not of the form " + javaShape)
}

// FormatJavaKV returns kv as a kvConfig.json that Java's name server loads.
func FormatJavaKV(kv KV) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(map[string]KV{"configTable": kv})
	return out.Bytes(), err
}

// WriteJavaKV replaces the file at path with kv, in the form of [FormatJavaKV].
// It keeps the file's owner and mode, and a failure leaves the old content.
func WriteJavaKV(path string, kv KV) error {
	return writeJavaKV(path, kv, atomicfile.Access{Perm: filePerm})
}

func writeJavaKV(path string, kv KV, ifNew atomicfile.Access) error {
	data, err := FormatJavaKV(kv)
	if err != nil {
		return err
	}
	return writeExport(path, data, ifNew)
}

func writeExport(path string, data []byte, ifNew atomicfile.Access) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // A pipe or a device.
		return os.WriteFile(path, data, filePerm)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return atomicfile.Replace(atomicfile.OS{}, path, data, ifNew)
}
