AWSTemplateFormatVersion: "2010-09-09"
Description: Lets a GitHub workflow run driftsweep scan --deployment. It can write nothing. Deploy it beside the sweeper.

Parameters:
  BucketName:
    Type: String
    Description: The sweeper's BucketName output.
    AllowedPattern: '^[a-z0-9.-]{3,63}$'
  GitHubSubject:
    Type: String
    Description: The workflows that may use the role, as in repo:example/shop:environment:production. The part after the repository can have wildcards.
    AllowedPattern: '^repo:[^/:*?]+/[^/:*?]+:.+$'
  DeploymentName:
    Type: String
    Description: Name of the sweeper's stack.
    Default: driftsweep
    AllowedPattern: '^[A-Za-z][A-Za-z0-9-]*$'
  MemberRoleName:
    Type: String
    Description: Must match the sweeper's.
    Default: driftsweep-member
    AllowedPattern: '^[\w+=,.@-]{1,64}$'
  MemberAccountId:
    Type: String
    Description: The other account whose stacks the workflow checks, or * for any that has the member role.
    Default: "*"
    AllowedPattern: '^(\*|\d{12})$'
  CheckOwnAccount:
    Type: String
    Description: Also check stacks in this account, for which detection needs ReadOnlyAccess here.
    Default: "true"
    AllowedValues: ["true", "false"]

Conditions:
  ChecksOwnAccount: !Equals [!Ref CheckOwnAccount, "true"]

Resources:
  GateRole:
    Type: AWS::IAM::Role
    Properties:
      # The member role trusts the roles under this path.
      Path: /driftsweep/
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Federated: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com"}
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
              StringLike:
                token.actions.githubusercontent.com:sub: !Ref GitHubSubject
      ManagedPolicyArns:
        - !If [ChecksOwnAccount, !Sub "arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess", !Ref AWS::NoValue]
      Policies:
        - PolicyName: gate
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${DeploymentName}/*
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${BucketName}/config/*
                  - !Sub arn:${AWS::Partition}:s3:::${BucketName}/state/*
              # Without this, a missing object reads as a denial.
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !Sub arn:${AWS::Partition}:s3:::${BucketName}
              - Effect: Allow
                Action: sts:AssumeRole
                Resource: !Sub arn:${AWS::Partition}:iam::${MemberAccountId}:role/${MemberRoleName}
        # These take back what ReadOnlyAccess gives beyond settings.
        - PolicyName: limits
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: NeverLockStackSets
                Effect: Deny
                Action: cloudformation:DetectStackSetDrift
                Resource: "*"
              - Sid: NeverReadObjects
                Effect: Deny
                Action: [s3:GetObject, s3:GetObjectVersion, s3:GetObjectTorrent, s3:GetObjectVersionTorrent, s3:GetObjectVersionForReplication]
                NotResource:
                  - !Sub arn:${AWS::Partition}:s3:::${BucketName}/config/*
                  - !Sub arn:${AWS::Partition}:s3:::${BucketName}/state/*
              - Sid: NeverReadData
                Effect: Deny
                Action:
                  - athena:GetQueryResults*
                  - codecommit:GetBlob
                  - codecommit:GetFile
                  - codecommit:GitPull
                  - cognito-idp:AdminGetUser
                  - cognito-idp:ListUsers*
                  - dynamodb:BatchGetItem
                  - dynamodb:GetItem
                  - dynamodb:GetRecords
                  - dynamodb:PartiQLSelect
                  - dynamodb:Query
                  - dynamodb:Scan
                  - ec2:GetConsoleOutput
                  - ec2:GetConsoleScreenshot
                  - ec2:GetPasswordData
                  - ecr:BatchGetImage
                  - ecr:GetDownloadUrlForLayer
                  - es:ESHttp*
                  - kinesis:GetRecords
                  - kinesis:SubscribeToShard
                  - logs:FilterLogEvents
                  - logs:GetLogEvents
                  - logs:GetLogRecord
                  - logs:GetQueryResults
                  - logs:StartLiveTail
                  - logs:StartQuery
                  - logs:Unmask
                  - rds:Download*
                  - secretsmanager:BatchGetSecretValue
                  - secretsmanager:GetSecretValue
                  - sqs:ReceiveMessage
                  - states:GetExecutionHistory
                Resource: "*"
              # Leaving kms:Decrypt out is not enough: the aws/ssm key lets every principal in the account decrypt.
              - Sid: NeverDecryptParameters
                Effect: Deny
                Action: kms:Decrypt
                Resource: "*"
                Condition:
                  StringLike:
                    kms:ViaService: ssm.*

Outputs:
  RoleArn:
    Value: !GetAtt GateRole.Arn
