package cloud

import "context"

// Models reads resources' live settings through Cloud Control, in one account and Region.
type Models interface {
	// Schema returns a type's registry schema as JSON. The error's cause is Unsupported if the registry lacks the type.
	Schema(ctx context.Context, resourceType string) (string, error)
	// Model returns a resource's properties as JSON, which can hold secrets. The error's cause is Unsupported if the type
	// has no read handler, Malformed if the identifier is refused, and Gone if it finds nothing, which may be its own fault.
	Model(ctx context.Context, resourceType, identifier string) (string, error)
	// CodeHash returns a Lambda function's CodeSha256.
	CodeHash(ctx context.Context, function string) (string, error)
}
