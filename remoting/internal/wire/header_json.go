package wire

import (
	"fmt"
	"strconv"
)

func (h *Header) decodeJSON(data []byte, maxDepth int) error {
	s := scanner{data: borrow(data), maxDepth: maxDepth}
	if s.peek() != '{' {
		s.expected("an object")
	}
	for key := range s.members {
		switch key {
		case "code":
			s.int64(&h.Code)
		case "opaque":
			s.int64(&h.Opaque)
		case "flag":
			s.int64(&h.Flag)
		case "version":
			// Only old releases are told apart, so anything goes.
			text, _ := s.loose()
			h.Version, _ = parseInt(text)
		case "remark":
			h.Remark, _ = s.loose()
		case "extFields":
			h.scanFields(&s)
		default:
			s.skip()
		}
	}
	if err := s.finish(); err != nil {
		return fmt.Errorf("malformed header: %w", err)
	}
	return nil
}

func (h *Header) scanFields(s *scanner) {
	for key := range s.members {
		if len(h.Fields) == maxFields {
			s.fail(errTooManyFields)
		}
		if value, present := s.loose(); present {
			h.Fields = append(h.Fields, Field{key, value})
		}
	}
}

func (h *Header) appendJSON(out []byte) []byte {
	out = strconv.AppendInt(append(out, `{"code":`...), h.Code, 10)
	if len(h.Fields) > 0 {
		out = append(out, `,"extFields":{`...)
		for _, field := range h.Fields {
			out = appendText(appendKey(out, field.Key), field.Value)
		}
		out = append(out, '}')
	}
	out = strconv.AppendInt(append(out, `,"flag":`...), h.Flag, 10)
	// Old peers reject the names of languages that they do not know.
	out = strconv.AppendInt(append(out, `,"language":"JAVA","opaque":`...), h.Opaque, 10)
	if h.Remark != "" {
		out = appendText(append(out, `,"remark":`...), h.Remark)
	}
	out = strconv.AppendInt(append(out, `,"serializeTypeCurrentRPC":"JSON","version":`...), h.Version, 10)
	return append(out, '}')
}
