package ca

func keychains() []string { return nil }

func keychainRoots() []byte { return nil }
