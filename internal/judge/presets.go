package judge

// Preset is a family of changes that AWS or another tool makes by design. They are reported as low
// until the user turns the preset on, because a person could have made the same change.
type Preset struct {
	Name        string
	Description string
}

const (
	autoscaling   = "autoscaling"
	minorVersions = "minor-versions"
	blueGreen     = "blue-green"
	serviceAdded  = "service-added"
	ssmValues     = "ssm-values"
)

// Presets lists every preset.
func Presets() []Preset {
	return []Preset{
		{autoscaling, "desired counts and provisioned capacity that scaling policies move"},
		{minorVersions, "minor engine upgrades that AWS applies"},
		{blueGreen, "task revisions, alias versions and traffic weights that a deployment controller moves"},
		{serviceAdded, "tags, log delivery statements and backup settings that other AWS services add"},
		{ssmValues, "values of SSM parameters that another tool writes"},
	}
}
