package mask

import (
	"slices"
	"strings"

	"driftsweep/internal/cfn/property"
)

var (
	secretWords = property.SetOf(`pass pw pwd passwords secrets tokens credential credentials creds
		authorization psk pat dsn salt referer cookie`)
	// secretEndings also match run together with another word, as in PGPASSWORD.
	secretEndings = []string{
		"password", "passwd", "passphrase", "passcode", "secret", "token",
		"apikey", "accesskey", "secretkey", "privatekey", "licensekey", "authkey",
		"requirepass", "masterauth", "storepass", "keypass",
	}
	secretPhrases = property.SetOf("connection-string external-id cloud-auth x-auth webhook-url hook-url user-agent")
	// fillers add nothing to a name: ApiKeyValue is as secret as ApiKey.
	fillers = property.SetOf("value string data material pem body content text base64 b64 hash plaintext json")
	// descriptions end a name that is about a secret without being one, as in PasswordPolicy.
	descriptions = property.SetOf(`arn arns id ids name names type types policy policies length enabled required
		validity units version endpoint url uri source ttl seconds minutes hours days age expiration expiry
		timeout count limit mode status provider providers method methods scopes config configuration
		configurations options settings rotation specification prevention domains role parameter path file
		location header revocation authentication format algorithm`)
	// notSecret are names that AWS uses for something else.
	notSecret = property.SetOf("http-tokens max-tokens generate-secret pass-role")
	// publicKeys come before "key" when it means a lookup key, a public key or a reference to KMS.
	publicKeys = property.SetOf(`kms s3 object bucket partition sort hash range primary foreign tag public
		encoded route cache condition context dimension metric attribute aggregate custom index header
		query string parameter option property label filter group lookup payload record schema map`)
)

// SecretName reports whether a property, tag or option with this name holds a secret.
func SecretName(name string) bool {
	words := significantWords(name)
	if len(words) == 0 || notSecret[lastTwo(words)] {
		return false
	}
	if lastWordIsSecret(words) {
		return true
	}
	if descriptions[words[len(words)-1]] {
		return false
	}
	// A secret's name may go on to say whose it is: DB_PASSWORD_PROD, API_KEY_OLD.
	for i, word := range words {
		if hasSecretEnding(word) || word == "key" && i > 0 && hasSecretEnding(words[i-1]+word) {
			return true
		}
	}
	return false
}

// endsInSecret is the stricter test for running text, where most words are not names at all.
func endsInSecret(name string) bool {
	words := significantWords(name)
	return len(words) > 0 && !notSecret[lastTwo(words)] && lastWordIsSecret(words)
}

func lastWordIsSecret(words []string) bool {
	last := strings.TrimRight(words[len(words)-1], "0123456789")
	if last == "key" || last == "keys" {
		return len(words) > 1 && !publicKeys[words[len(words)-2]]
	}
	return secretWords[last] || hasSecretEnding(last) || secretPhrases[lastTwo(words)]
}

func hasSecretEnding(word string) bool {
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

func significantWords(name string) []string {
	words := property.Words(name)
	for len(words) > 1 && !secretPhrases[lastTwo(words)] {
		if last := words[len(words)-1]; !fillers[last] && !property.IsIndex(last) {
			break
		}
		words = words[:len(words)-1]
	}
	return words
}

func lastTwo(words []string) string { return strings.Join(words[max(len(words)-2, 0):], "-") }
