package config

// ParseSize reads a number of bytes, such as 2GiB.
func ParseSize(text string) (int64, error) {
	var s size
	err := s.UnmarshalText([]byte(text))
	return int64(s), err
}
