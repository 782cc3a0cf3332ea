package ca

var hostKeychains keychains
