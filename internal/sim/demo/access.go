package demo

import "driftsweep/internal/sim"

// invoicesTemplate is written as the CDK writes a stack: each policy is a resource of its own, of a type that detection leaves out.
const invoicesTemplate = `Resources:
  Invoices:
    Type: AWS::S3::Bucket
  InvoicesPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Invoices
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: {AWS: "*"}
            Action: s3:*
            Resource: !Sub ${Invoices.Arn}/*
            Condition: {Bool: {aws:SecureTransport: "false"}}
  ExportRole:
    Type: AWS::IAM::Role
  ExportRoleDefaultPolicy:
    Type: AWS::IAM::Policy
    Properties:
      Roles: [!Ref ExportRole]
      PolicyName: default
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Invoices.Arn}/*"}
`

const (
	invoiceObjects = `"Resource":"arn:aws:s3:::example-invoices/*"`
	anyoneMayRead  = `,{"Effect":"Allow","Principal":"*","Action":"s3:GetObject",` + invoiceObjects + `}`
)

func invoicesPolicy(more string) string {
	return `{"Bucket":"example-invoices","PolicyDocument":{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Principal":{"AWS":"*"},"Action":"s3:*",` +
		invoiceObjects + `,"Condition":{"Bool":{"aws:SecureTransport":"false"}}}` + more + `]}}`
}

func addInvoices(e *sim.Estate) {
	e.AddStack(&sim.Stack{Account: Production, Region: Region, Name: "invoices", Template: invoicesTemplate, Resources: []*sim.Resource{
		{LogicalID: "Invoices", PhysicalID: "example-invoices", Type: "AWS::S3::Bucket"},
		{LogicalID: "InvoicesPolicy", PhysicalID: "example-invoices", Type: "AWS::S3::BucketPolicy", Unsupported: true, Expected: invoicesPolicy("")},
		{LogicalID: "ExportRole", PhysicalID: "invoices-export", Type: "AWS::IAM::Role"},
		{
			LogicalID: "ExportRoleDefaultPolicy", PhysicalID: "invoi-Expor-1A2B3C4D5E6F", Type: "AWS::IAM::Policy", Unsupported: true,
			Expected: `{"Roles":["invoices-export"],"PolicyName":"default","PolicyDocument":{"Version":"2012-10-17",` +
				`"Statement":[{"Effect":"Allow","Action":"s3:PutObject",` + invoiceObjects + `}]}}`,
		},
	}})
}
