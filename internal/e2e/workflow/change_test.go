//go:build verify

package workflow

import (
	"testing"

	"driftsweep/internal/drift"
	"driftsweep/internal/sim"
	"driftsweep/internal/sim/demo"
)

// The function and its code are in moto. It has no Cloud Control, so the table's settings are the simulator's.
func TestSwappedCodeAndAMovedSettingAreReportedAndUndoneByTheirOwnCommands(t *testing.T) {
	t.Parallel()
	a := newMotoAccount(t)
	inDirectory := "cd '" + t.TempDir() + "'"
	a.shell(inDirectory,
		`for version in deployed swapped; do echo "# $version" >index.py; python -m zipfile -c $version.zip index.py; done`,
		"aws s3 mb s3://assets", "aws s3 cp deployed.zip s3://assets/worker.zip",
		`aws iam create-role --role-name worker --assume-role-policy-document '{"Statement":[]}'`,
		"aws lambda create-function --function-name worker --runtime python3.12 --handler index.main "+
			"--role arn:aws:iam::123456789012:role/worker --code S3Bucket=assets,S3Key=worker.zip")
	a.server.Edit(func(e *sim.Estate) {
		e.AddStack(&sim.Stack{Account: e.Home, Region: demo.Region, Name: "app", Resources: []*sim.Resource{
			{LogicalID: "Worker", Type: "AWS::Lambda::Function", PhysicalID: "worker", Expected: `{"Code":{"S3Bucket":"assets","S3Key":"worker.zip"}}`},
			{LogicalID: "Orders", Type: "AWS::DynamoDB::Table", PhysicalID: "orders", Undeclared: `{"DeletionProtectionEnabled":true}`},
		}})
	})
	a.scan(0)

	a.shell(inDirectory, "aws lambda update-function-code --function-name worker --zip-file fileb://swapped.zip",
		`aws cloudcontrol update-resource --type-name AWS::DynamoDB::Table --identifier orders `+
			`--patch-document '[{"op":"add","path":"/DeletionProtectionEnabled","value":false}]'`)
	paths := map[string]string{"Worker": "/CodeSha256", "Orders": "/DeletionProtectionEnabled"}
	found := a.scan(1).Findings
	for _, f := range found {
		if f.Kind != drift.UndeclaredChange || len(f.Differences) != 1 || f.Differences[0].Path != paths[f.LogicalID] {
			t.Errorf("unexpected finding %+v", f)
		}
		a.shell(f.NextSteps[0].Commands...)
	}
	if resolved := a.scan(0).Resolved; len(found) != len(paths) || len(resolved) != len(paths) {
		t.Errorf("%d were found and %d resolved, want %d", len(found), len(resolved), len(paths))
	}
}
