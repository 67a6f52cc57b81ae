# The standard tier's front: an HTTP API, which is paid for by the request. The web role checks who sent each one.

locals {
  gateways = local.redundant ? 0 : 1
}

resource "aws_service_discovery_service" "web" {
  count = local.gateways

  name = "web"

  dns_config {
    namespace_id = aws_service_discovery_private_dns_namespace.this.id

    dns_records {
      type = "SRV" # API Gateway needs the port
      ttl  = 10
    }
  }

  health_check_custom_config {
    failure_threshold = 1 # deprecated, but the provider drops an empty block
  }
}

resource "aws_apigatewayv2_api" "this" {
  count = local.gateways

  name          = var.name
  protocol_type = "HTTP"
}

resource "aws_apigatewayv2_vpc_link" "this" {
  count = local.gateways

  name               = var.name
  subnet_ids         = [for zone in local.task_zones : aws_subnet.private[zone].id]
  security_group_ids = [aws_security_group.front.id]
}

resource "aws_apigatewayv2_integration" "web" {
  count = local.gateways

  api_id             = aws_apigatewayv2_api.this[0].id
  integration_type   = "HTTP_PROXY"
  integration_method = "ANY"
  integration_uri    = aws_service_discovery_service.web[0].arn
  connection_type    = "VPC_LINK"
  connection_id      = aws_apigatewayv2_vpc_link.this[0].id
}

resource "aws_apigatewayv2_route" "web" {
  for_each = toset(local.redundant ? [] : ["POST /hooks/{sender}", "POST /jobs", "GET /readyz"])

  api_id    = aws_apigatewayv2_api.this[0].id
  route_key = each.key
  target    = "integrations/${aws_apigatewayv2_integration.web[0].id}"
}

resource "aws_cloudwatch_log_group" "gateway" {
  count = local.gateways

  name              = "/aws/vendedlogs/${var.name}-gateway"
  retention_in_days = var.log_days
}

resource "aws_apigatewayv2_stage" "this" {
  count = local.gateways

  api_id      = aws_apigatewayv2_api.this[0].id
  name        = "$default" # any other would be put before each path
  auto_deploy = true

  default_route_settings {
    throttling_rate_limit  = 50
    throttling_burst_limit = 200
  }

  access_log_settings {
    destination_arn = aws_cloudwatch_log_group.gateway[0].arn
    format = jsonencode({
      id     = "$context.requestId"
      source = "$context.identity.sourceIp"
      route  = "$context.routeKey"
      status = "$context.status"
      error  = "$context.integrationErrorMessage"
    })
  }
}
