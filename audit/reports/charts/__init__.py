"""Figures, drawn as small SVG panels that sit side by side on paper and stack on a phone."""
