package disk

import "strconv"

// A RawString keeps the bytes of a name that is not UTF-8, which JSON would replace.
type RawString string

// MarshalText escapes the string as Go does.
func (r RawString) MarshalText() ([]byte, error) {
	quoted := strconv.AppendQuote(nil, string(r))
	return quoted[1 : len(quoted)-1], nil
}

// UnmarshalText reads what MarshalText wrote.
func (r *RawString) UnmarshalText(text []byte) error {
	s, err := strconv.Unquote(`"` + string(text) + `"`)
	*r = RawString(s)
	return err
}
