locals {
  roles       = toset(concat(["web", "code", "plan", "apply"], length(var.chat) > 0 ? ["chat"] : []))
  user        = 10001 # the Dockerfile's
  web_port    = 8700
  health_port = 8710

  assumed = {
    plan  = { for name, target in var.targets : name => target.read_role_arn }
    apply = { for name, target in var.targets : name => target.write_role_arn }
  }

  statements = merge(local.model_statements, {
    web  = []
    plan = [{ Effect = "Allow", Action = ["sts:AssumeRole"], Resource = distinct(values(local.assumed.plan)) }]
    apply = [
      { Effect = "Allow", Action = ["sts:AssumeRole"], Resource = distinct(values(local.assumed.apply)) },
      { Effect = "Allow", Action = ["ecs:UpdateTaskProtection"], Resource = [format(local.arn, "ecs", "task/${var.name}/*")] },
    ]
  })

  own_variables = merge(
    { web = {} },
    { for role in local.thinkers : role => {
      PLANGATE_MODEL           = "bedrock:${var.model}"
      PLANGATE_BEDROCK_PROFILE = aws_bedrock_inference_profile.this[role].arn
    } },
    # A profile's name leads to the read role for plan, and to the write role for apply.
    { for role, arns in local.assumed : role => {
      "PLANGATE_${upper(role)}_ROLE_ARN" = arns.default
      AWS_CONFIG_FILE                    = "/tmp/aws-config"
      AWS_CONFIG_TEXT = join("", [
        for name, arn in arns :
        "[profile ${name}]\nrole_arn = ${arn}\nrole_session_name = plangate-${role}\ncredential_source = EcsContainer\n"
      ])
    } },
  )

  variables = { for role in local.roles : role => merge(
    lookup(var.environment, "all", {}),
    lookup(var.environment, role, {}),
    { PLANGATE_SERVICE_SETTINGS = var.settings, AWS_REGION = local.region },
    local.own_variables[role],
  ) }

  commands = { for role in local.roles : role => concat(
    contains(local.storekeepers, role) ? ["sh", "-ec", "printenv AWS_CONFIG_TEXT > \"$AWS_CONFIG_FILE\"; exec \"$@\"", "sh"] : [],
    ["plangate", "serve", "--role", role, "--temporal", local.temporal_address, "--health", "0.0.0.0:${local.health_port}"],
    role == "web" ? ["--listen", "0.0.0.0:${local.web_port}"] : [],
    contains(local.storekeepers, role) ? ["--store", local.store_folder] : [],
  ) }

  confined = {
    image           = var.image
    essential       = true
    user            = "${local.user}:${local.user}"
    linuxParameters = { capabilities = { add = [], drop = ["ALL"] } }
  }

  # A new task must become ready. After that it need only be alive, or an outage of Temporal would stop an apply.
  probe_script = <<-SH
    if [ -e was-ready ]; then route=healthz; else route=readyz; fi
    curl --fail --silent --noproxy '*' "http://127.0.0.1:${local.health_port}/$route" && touch was-ready
  SH

  # A health check is started with its container's secrets, where code that a plan runs could read them. So it has a
  # container of its own.
  probe = merge(local.confined, {
    name    = "probe"
    command = ["sleep", "infinity"]
    healthCheck = {
      command     = ["CMD-SHELL", local.probe_script]
      interval    = 15
      timeout     = 5
      retries     = 10
      startPeriod = 300
    }
  })
}

module "role" {
  source   = "../task"
  for_each = local.roles

  name       = "${var.name}-${each.key}"
  site       = local.site
  size       = local.sizes[each.key]
  spot       = var.spot && contains(["chat", "code", "plan"], each.key)
  secrets    = [for name in local.secrets_of[each.key] : aws_secretsmanager_secret.this[name].name]
  statements = local.statements[each.key]

  containers = [
    merge(local.confined, {
      name         = "plangate"
      command      = local.commands[each.key]
      environment  = [for name, value in local.variables[each.key] : { name = name, value = value }]
      secrets      = [for name in local.secrets_of[each.key] : { name = name, valueFrom = aws_secretsmanager_secret.this[name].arn }]
      portMappings = each.key == "web" ? [{ containerPort = local.web_port, hostPort = local.web_port, protocol = "tcp" }] : []
      mountPoints  = contains(local.storekeepers, each.key) ? [{ sourceVolume = "store", containerPath = local.store_folder }] : []
      dependsOn    = [{ containerName = "probe", condition = "START" }] # so the probe is the last to stop
      stopTimeout  = each.key == "apply" ? 120 : 45                     # Fargate allows no more than 120
    }),
    local.probe,
  ]

  store = contains(local.storekeepers, each.key) ? {
    file_system  = aws_efs_file_system.store.id
    access_point = aws_efs_access_point.store.id
  } : null

  registry = each.key == "web" && !local.redundant ? {
    arn  = one(aws_service_discovery_service.web[*].arn)
    port = local.web_port
  } : null

  # Through the listener, since ECS refuses a target group that no load balancer uses yet.
  load_balancer = each.key == "web" && local.redundant ? {
    target_group = one(aws_lb_listener.https[*].default_action[0].target_group_arn)
    container    = "plangate"
    port         = local.web_port
  } : null
}

resource "aws_security_group" "front" {
  name        = "${var.name}-front"
  description = "What stands in front of the web role of ${var.name}"
  vpc_id      = aws_vpc.this.id
}

resource "aws_vpc_security_group_egress_rule" "front" {
  security_group_id            = aws_security_group.front.id
  description                  = "To the web role"
  referenced_security_group_id = module.role["web"].security_group
  ip_protocol                  = "tcp"
  from_port                    = local.web_port
  to_port                      = local.web_port
}

resource "aws_vpc_security_group_ingress_rule" "web" {
  security_group_id            = module.role["web"].security_group
  description                  = "From the front"
  referenced_security_group_id = aws_security_group.front.id
  ip_protocol                  = "tcp"
  from_port                    = local.web_port
  to_port                      = local.web_port
}
