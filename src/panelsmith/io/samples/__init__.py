"""What is known of the samples: sheets, selection and studies."""
