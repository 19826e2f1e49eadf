package wire

import (
	"fmt"
	"strconv"
)

func (h *Header) decodeJSON(data []byte, maxDepth int) error {
	s := NewScanner(data, maxDepth)
	if s.peek() != '{' {
		s.expected("an object")
	}
	for key := range s.Members {
		switch key {
		case "code":
			s.Int64(&h.Code)
		case "opaque":
			s.Int64(&h.Opaque)
		case "flag":
			s.Int64(&h.Flag)
		case "version":
			// A version that is not a number counts as 0, which is no reason to refuse the frame.
			text, _ := s.Loose()
			h.Version, _ = ParseInt(text)
		case "language":
			name, _ := s.Loose()
			h.Language = parseLanguage(name)
		case "remark":
			h.Remark, _ = s.Loose()
		case "extFields":
			h.scanFields(s)
		default:
			s.Skip()
		}
	}
	if err := s.Finish(); err != nil {
		return fmt.Errorf("malformed header: %w", err)
	}
	return nil
}

func (h *Header) scanFields(s *Scanner) {
	for key := range s.Members {
		if len(h.Fields) == maxFields {
			s.fail(errTooManyFields)
		}
		if value, present := s.Loose(); present {
			h.Fields.Add(key, value)
		}
	}
}

func (h *Header) appendJSON(out []byte) []byte {
	out = strconv.AppendInt(append(out, `{"code":`...), h.Code, 10)
	if len(h.Fields) > 0 {
		out = append(out, `,"extFields":{`...)
		for _, field := range h.Fields {
			out = AppendText(AppendKey(out, field.Key), field.Value)
		}
		out = append(out, '}')
	}
	out = strconv.AppendInt(append(out, `,"flag":`...), h.Flag, 10)
	out = append(append(out, `,"language":"`...), h.Language.String()...)
	out = strconv.AppendInt(append(out, `","opaque":`...), h.Opaque, 10)
	if h.Remark != "" {
		out = AppendText(append(out, `,"remark":`...), h.Remark)
	}
	out = strconv.AppendInt(append(out, `,"serializeTypeCurrentRPC":"JSON","version":`...), h.Version, 10)
	return append(out, '}')
}
