"""Deciding each step: is it a definition, and if not, does it hold?"""
