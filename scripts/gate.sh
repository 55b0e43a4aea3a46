#!/usr/bin/env bash
# The GitHub Action's step: runs driftsweep scan, and writes the job summary, annotations and outputs.
# action.yml passes the inputs as GATE_* variables.
set -euo pipefail

args=()
# add gives a flag once for each line of an input. The = keeps a value from being read as another flag.
add() {
	local line
	while read -r line; do
		[ -z "$line" ] || args+=("--$1=$line")
	done <<<"${2//$'\r'/}"
}
add deployment "$GATE_DEPLOYMENT"
add app "$GATE_APP"
add stack "$GATE_STACKS"
add account "$GATE_ACCOUNTS"
add region "$GATE_REGIONS"
add template "$GATE_TEMPLATES"
add config "$GATE_CONFIG"
add fail-on "$GATE_FAIL_ON"
add only-new "$GATE_ONLY_NEW"
add allow-missing "$GATE_ALLOW_MISSING"
add timeout "$GATE_TIMEOUT"

out=$(mktemp -d "$RUNNER_TEMP/driftsweep.XXXXXX")
# On a runner that is used again, a record left by an earlier job would let a second try pass.
[ -n "$GATE_DEPLOYMENT" ] || args+=("--state=$out/state")

# The runner obeys commands in the log, and the report quotes text from the accounts.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
code=0
driftsweep scan --direct "${args[@]}" --save "json=$out/report.json" --save "markdown=$out/summary.md" --save "sarif=$out/drift.sarif" \
	2>"$out/stderr" || code=$?
cat "$out/stderr"
echo "::$token::"

case $code in
0) result=passed ;;
1) result=drift ;;
3) result=incomplete ;;
*) result=error ;;
esac
printf 'result=%s\nexit-code=%s\n' "$result" "$code" >>"$GITHUB_OUTPUT"

escapes='def data: gsub("%"; "%25") | gsub("\r"; "%0D") | gsub("\n"; "%0A"); def property: data | gsub(":"; "%3A") | gsub(","; "%2C");'
if [ "$result" = error ]; then
	jq -Rrs "$escapes"' "::error title=driftsweep could not run::" + (rtrimstr("\n") | data)' "$out/stderr"
	printf '## driftsweep could not run\n\n' >>"$GITHUB_STEP_SUMMARY"
	sed 's/^/    /' "$out/stderr" >>"$GITHUB_STEP_SUMMARY"
	exit "$code"
fi

cat "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
{
	jq -r '.counts | "findings=\(.findings)", "new=\(.new + .changed)", "unchecked=\(.incomplete)"' "$out/report.json"
	printf 'report=%s\nsarif=%s\n' "$out/report.json" "$out/drift.sarif"
} >>"$GITHUB_OUTPUT"

# What fails the job is an error, and the rest a notice. GitHub shows ten of each.
jq -r --arg failOn "$GATE_FAIL_ON" --arg onlyNew "$GATE_ONLY_NEW" "$escapes"'
	def rank: {low: 1, medium: 2, high: 3, critical: 4, none: 5}[ascii_downcase | gsub("\\s"; "")] // 1;
	def known: ($onlyNew | test("^\\s*[1tT]")) and .baselineState == "unchanged";
	def fails: .ruleId == "not-checked" or ((.ruleId | split("/")[1] | rank) >= ($failOn | rank) and (known | not));
	def plain: gsub("\\\\(?<c>.)"; .c) | gsub("\\{\\{"; "{") | gsub("\\}\\}"; "}");
	def where: .locations[0].physicalLocation | (.artifactLocation.uri | gsub("%20"; " ")) as $file
		| if $file | test("^cloudformation(/\\d{12}|$)") then "" else "file=\($file | property),line=\(.region.startLine)," end;
	.runs[0].results | group_by(fails) | reverse[] | .[:10][]
	| "::\(if fails then "error" else "notice" end) \(where)title=\("Drift: " + .ruleId | property)::\(.message.text | plain | data)"
' "$out/drift.sarif"
exit "$code"
