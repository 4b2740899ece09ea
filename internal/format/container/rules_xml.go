package container

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// brokenXML tells what keeps a document from being well-formed, as T.800 I.7.1 demands, or gives nothing.
// It expands no entity and fetches nothing.
func brokenXML(data []byte) string {
	text, err := xmlAsUTF8(data)
	if err == nil {
		err = checkXMLCharacters(text)
	}
	if err == nil {
		err = checkXMLStructure(text)
	}
	if err != nil {
		return "is not well-formed XML: " + err.Error()
	}
	return ""
}

var (
	declaredEncoding = regexp.MustCompile(`^<\?xml[^>]*\sencoding\s*=\s*["']([A-Za-z][\w.-]{0,39})`)
	declaredEntity   = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)`)
)

// xmlAsUTF8 goes by the byte order mark, or else by the declaration (XML 1.0 annex F).
func xmlAsUTF8(data []byte) ([]byte, error) {
	charset := encoding.Nop
	if found := declaredEncoding.FindSubmatch(data); found != nil && !bytes.EqualFold(found[1], []byte("UTF-8")) {
		if charset, _ = ianaindex.IANA.Encoding(string(found[1])); charset == nil {
			return nil, fmt.Errorf("its encoding %s is unknown", found[1])
		}
	} else if bytes.HasPrefix(data, []byte("<\x00")) {
		charset = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if bytes.HasPrefix(data, []byte("\x00<")) {
		charset = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), data)
	return text, err
}

// checkXMLCharacters follows XML 1.0 section 2.2, which holds in markup too.
func checkXMLCharacters(text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8, and declares no other encoding")
	}
	at := bytes.IndexFunc(text, func(c rune) bool {
		return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF
	})
	if at < 0 {
		return nil
	}
	c, _ := utf8.DecodeRune(text[at:])
	return fmt.Errorf("line %d has the forbidden character %U", 1+bytes.Count(text[:at], []byte("\n")), c)
}

// maxXMLDepth bounds the memory of the elements that are open.
const maxXMLDepth = 10_000

// checkXMLStructure adds to encoding/xml's checks those that it leaves out.
func checkXMLStructure(text []byte) error {
	d := xml.NewDecoder(bytes.NewReader(text))
	d.Entity = map[string]string{}
	d.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	depth, roots := 0, 0
	for first := true; ; first = false {
		token, err := d.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("%.200s", err.Error()) // it may quote a name of any length
		}
		switch t := token.(type) {
		case xml.StartElement:
			if depth++; depth == 1 {
				roots++
			}
			if depth > maxXMLDepth {
				return fmt.Errorf("its elements nest more than %d deep", maxXMLDepth)
			}
			if repeatsAttribute(t) {
				return fmt.Errorf("the element %.60s has an attribute twice", t.Name.Local)
			}
		case xml.EndElement:
			depth--
		case xml.CharData:
			if depth == 0 && len(bytes.Trim(t, " \t\r\n")) > 0 {
				return errors.New("it has text outside any element")
			}
		case xml.ProcInst:
			if t.Target == "xml" && !first {
				return errors.New("its XML declaration is not at the very start")
			}
		case xml.Directive:
			for _, found := range declaredEntity.FindAllSubmatch(t, -1) {
				d.Entity[string(found[1])] = ""
			}
		}
	}
	if roots != 1 {
		return fmt.Errorf("it has %d root elements, and must have one", roots)
	}
	return nil
}

func repeatsAttribute(element xml.StartElement) bool {
	seen := map[xml.Name]bool{}
	for _, attribute := range element.Attr {
		seen[attribute.Name] = true
	}
	return len(seen) < len(element.Attr)
}
