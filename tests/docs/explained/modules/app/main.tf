resource "aws_s3_bucket" "logs" {
  tags       = var.tags
  depends_on = [var.key]
}
